#pragma once

#include <filesystem>
#include <optional>
#include <set>

#include "engine/data/csv.h"

namespace tidemark {

/// What the cells of one column look like.
struct SheetColumn {
    static constexpr std::size_t most_distinct = 1000;

    /// "column 3" if it has none.
    std::string name;
    bool is_named = false;
    /// The cells that are not missing, and those of them that are numbers with either decimal mark.
    std::int64_t filled = 0;
    std::int64_t numbers = 0;
    /// One more than the most, if there are more.
    std::set<std::string> distinct;
    char decimal_mark = '.';
    /// Set if nothing in the file says which decimal mark is meant: what to tell the user.
    std::string ambiguity;

    /// A few words among numbers are mistakes, not categories.
    bool is_numeric() const { return 2 * numbers > filled; }
};

/// A table of text, with whatever stands above its header left behind.
class Sheet {
public:
    /// Throws an InputError that names the line, but not the file.
    Sheet(const std::filesystem::path& file, std::optional<char> decimal_mark);

    /// In the file's order, empty ones too.
    const std::vector<SheetColumn>& columns() const { return columns_; }
    std::int64_t rows() const { return std::ssize(rows_); }
    std::int64_t line(std::int64_t row) const { return rows_.at(row).line; }
    /// One for each column. Throws an InputError if the row has too few or too many.
    std::vector<std::string> cells(std::int64_t row) const;
    /// 0 unless a last row of totals is left out.
    std::int64_t totals_line() const { return totals_line_; }
    /// For people: how the file was read.
    std::string description() const;

private:
    void read_header();
    void profile_columns(std::optional<char> decimal_mark);
    bool has_width(const Record& record) const;

    std::string text_;
    char delimiter_;
    /// 0 if there is no header.
    std::int64_t header_line_ = 0;
    std::int64_t totals_line_ = 0;
    TextPlace first_row_;
    /// Up to the last column that has a name.
    std::size_t least_width_ = 0;
    std::vector<SheetColumn> columns_;
    std::vector<TextPlace> rows_;
};

}  // namespace tidemark
