#pragma once

#include <functional>
#include <set>
#include <unordered_map>

#include "engine/io/csv/csv.h"
#include "engine/model/data_settings.h"

namespace tidemark {

/// A table's cells as text, without what stands above its header.
class RawTable {
public:
    /// Throws an InputError that names the line, but not the file.
    explicit RawTable(const DataSettings& settings);

    std::size_t columns() const { return names_.size(); }
    /// "column 3" if it has none.
    const std::string& name(std::size_t column) const { return names_.at(column); }
    bool is_named(std::size_t column) const { return named_.at(column); }
    bool has_header() const { return header_line_ > 0; }
    /// By its name, in any case.
    std::optional<std::size_t> find(const std::string& name) const;
    /// Throws an InputError if there is none.
    std::size_t place_of(const std::string& name) const;

    std::size_t rows() const { return records_.list.size(); }
    std::int64_t line(std::size_t row) const { return records_.list.at(row).line; }
    /// From 1. Rows of empty cells are left out, but count here, as they do in pandas.
    std::int64_t number(std::size_t row) const;
    /// As many as the row has.
    OwnedCells cells(std::size_t row) const { return records_.cells(records_.list.at(row)); }
    /// Empty unless the row has too few cells or too many.
    std::string width_fault(std::size_t row) const;
    void drop_last_rows(std::size_t count);

    /// Hands over the columns in order, each with a cell for every row. Those of a row with a
    /// width_fault() are empty.
    void for_each_column(const std::function<void(std::size_t, const Cells&)>& visit) const;
    /// The first columns likewise, with each cell abridged.
    std::vector<OwnedCells> abridged_columns(std::size_t count) const;
    /// The start of a cell, which is enough to tell what kind it is.
    static std::string_view abridged(std::string_view cell) { return cell.substr(0, 64); }
    /// From now on for_each_column() abridges that one, as the whole of it may be a corpus.
    void abridge(std::size_t column) { prose_.insert(column); }

    /// A zero byte for JSON lines.
    char delimiter() const { return delimiter_; }
    /// For people: how the file was read, and what was passed over.
    std::string description() const;
    const std::vector<std::string>& notes() const { return notes_; }

private:
    void name_columns(Cells header, std::size_t width);
    void keep_rows(std::size_t first, const Cells& header);
    bool has_width(const Record& record) const;
    /// `taken` has each row's bytes that lie before the first of those columns, and moves on.
    std::vector<std::vector<char>> read_columns(std::size_t first, std::size_t count,
                                                std::vector<std::uint32_t>& taken,
                                                bool abridges) const;

    Bytes share_;
    Records records_{Spool(0)};
    std::set<std::size_t> prose_;
    std::string encoding_;
    char delimiter_ = ',';
    /// 0 if there is no header.
    std::int64_t header_line_ = 0;
    std::vector<std::string> names_;
    std::vector<bool> named_;
    /// By name, and by its label_key().
    std::unordered_map<std::string, std::size_t> places_;
    /// Up to the last column that has a name.
    std::size_t min_width_ = 0;
    std::vector<std::string> notes_;
};

}  // namespace tidemark
