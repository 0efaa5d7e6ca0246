#pragma once

#include <set>
#include <unordered_map>

#include "engine/data/sources/table/column_store.h"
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

    std::int64_t rows() const { return records_.list.size(); }
    std::int64_t line(std::int64_t row) const { return records_.list[row].line; }
    /// For each row, from 1. Rows of empty cells are left out, but count here, as they do in
    /// pandas.
    Indices numbers() const;
    /// As many as the row has.
    OwnedCells cells(std::int64_t row) const { return records_.cells(records_.list[row]); }
    /// Empty if the row has a width_fault(), or lacks it.
    std::string cell(std::int64_t row, std::size_t column) const;
    /// Empty unless the row has too few cells or too many.
    std::string width_fault(std::int64_t row) const;
    void drop_last_rows(std::int64_t count) { records_.list.truncate(rows() - count); }

    /// With a cell() for every row.
    ColumnCells column(std::size_t place) const;
    /// The start of a cell is enough to tell what kind it is.
    static constexpr std::size_t abridged_size = 64;
    ColumnCells abridged_column(std::size_t place) const {
        return {store_, place, rows(), abridged_size};
    }
    /// From now on column() abridges that one, as the whole of it may be a corpus.
    void abridge(std::size_t column) { prose_.insert(column); }

    /// A zero byte for JSON lines.
    char delimiter() const { return delimiter_; }
    /// For people: how the file was read, and what was passed over.
    std::string description() const;
    const std::vector<std::string>& notes() const { return notes_; }

private:
    void name_columns(Cells header, std::size_t width);
    void read_jsonl(const Spool& text, const DataSettings& settings);
    void read_delimited(Spool text, const DataSettings& settings);
    void keep_rows(std::int64_t first, const Cells& header);
    void keep_gaps_among_rows();
    void store_columns();
    bool has_width(const Record& record) const;

    Bytes share_;
    Records records_{share_};
    ColumnStore store_{0, share_};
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
