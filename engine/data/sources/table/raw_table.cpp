#include "engine/data/sources/table/raw_table.h"

#include <algorithm>
#include <utility>

#include "engine/data/labels/labels.h"
#include "engine/data/sources/table/header.h"
#include "engine/io/csv/jsonl.h"
#include "engine/io/csv/text_file.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

std::vector<std::string> described_names(const DataSettings& settings) {
    std::vector<std::string> names;
    if (settings.description && !settings.is_fine_tuning) {
        std::ranges::transform(settings.description->columns, std::back_inserter(names),
                               &Column::name);
    }
    return names;
}

std::vector<std::string> stated_columns(const DataSettings& settings) {
    std::vector<std::string> names;
    const TableSettings& table = settings.table;
    for (const auto& list : {settings.targets, std::vector{table.id}, table.ignored,
                             table.categorical, table.numeric}) {
        std::ranges::remove_copy(list, std::back_inserter(names), "");
    }
    return names;
}

}  // namespace

RawTable::RawTable(const DataSettings& settings) : share_(settings.memory_share()) {
    TextFile file = read_text_file(settings.path, settings.table.encoding, share_);
    encoding_ = std::move(file.encoding);
    if (is_jsonl(settings.path)) {
        read_jsonl(std::exchange(file.text, Spool(0)), settings);
    } else {
        read_delimited(std::move(file.text), settings);
    }
    store_columns();
}

void RawTable::read_jsonl(const Spool& text, const DataSettings& settings) {
    // Runs know texts of bytes by the hashes of their trimmed cells.
    records_ = jsonl_records(text, settings.tokenizer.empty() ? "" : settings.column, share_);
    header_line_ = 1;
    delimiter_ = '\0';
    name_columns(*cells(0), records_.list.front().width);
    keep_rows(1, {});
}

void RawTable::read_delimited(Spool text, const DataSettings& settings) {
    const std::vector<std::string> described = described_names(settings);
    delimiter_ = settings.table.delimiter ? *settings.table.delimiter : find_delimiter(text);
    records_ = split_records(std::exchange(text, Spool(0)), delimiter_, share_);
    if (records_.open_quote_line > 0) {
        reject("line {}: a quote opens here and never closes", records_.open_quote_line);
    }
    const TableStart start =
        find_table_start(records_, settings.table.header, described, stated_columns(settings));
    const OwnedCells heading = start.header ? cells(*start.header) : OwnedCells();
    const Cells& header = *heading;
    header_line_ = start.header ? line(*start.header) : 0;
    bool ends_in_gaps = start.first_row < rows();
    for (std::int64_t row = start.first_row; ends_in_gaps && row < rows(); ++row) {
        ends_in_gaps = records_.list[row].used_width != start.width;
    }
    name_columns(header, ends_in_gaps ? start.width - 1 : start.width);
    if (const std::int64_t above = start.header.value_or(start.first_row); above > 0) {
        notes_.push_back(fmt::format(
            "What stands above line {} is left out, as a title or comments.", line(above)));
    }
    keep_rows(start.first_row, header);
    if (rows() == 0) {
        reject("has no rows below its header, on line {}", header_line_);
    }
    keep_gaps_among_rows();
}

void RawTable::keep_gaps_among_rows() {
    Indices gaps(share_);
    std::ranges::copy_if(records_.gap_lines, std::back_inserter(gaps), [&](std::int64_t gap) {
        return gap >= (has_header() ? header_line_ : line(0)) && gap <= line(rows() - 1);
    });
    if (!gaps.empty()) {
        notes_.push_back(fmt::format("Left out, as every cell is empty: {}, from line {} on.",
                                     counted(gaps.size(), "row"), gaps.front()));
    }
    records_.gap_lines = std::move(gaps);
}

Indices RawTable::numbers() const {
    const Indices& gaps = records_.gap_lines;
    Indices found(share_);
    std::int64_t passed = 0;
    records_.list.for_each([&](const Record& record) {
        for (; passed < gaps.size() && gaps[passed] < record.line; ++passed) {
        }
        found.push_back(found.size() + 1 + passed);
    });
    return found;
}

void RawTable::name_columns(Cells header, std::size_t width) {
    if (header.size() == width + 1 && header.front() == "#" && delimiter_ == ' ') {
        header.erase(header.begin());
    } else if (!header.empty() && header.front().starts_with("# ")) {
        header.front().remove_prefix(2);
    }
    if (header.size() + 1 == width) {
        header.emplace(header.begin());  // R gives the rows' names no heading
    }
    min_width_ = has_header() ? 0 : width;
    header.resize(has_header() ? header.size() : width);
    for (const std::string_view cell : header) {
        const std::size_t place = names_.size();
        named_.push_back(!cell.empty());
        names_.push_back(cell.empty() ? numbered_column(place) : std::string(cell));
        min_width_ = cell.empty() ? min_width_ : place + 1;
        if (!places_.try_emplace(names_.back(), place).second) {
            reject("line {}: two columns are called {}", header_line_, in_quotes(cell));
        }
    }
    for (std::size_t place = 0; place < names_.size(); ++place) {
        places_.try_emplace(label_key(names_[place]), place);
    }
}

void RawTable::keep_rows(std::int64_t first, const Cells& header) {
    SpooledVector<Record> kept(share_);
    Examples lines(5);
    const std::size_t header_size = joined(header, " ").size() + 1;
    records_.list.for_each(first, rows(), [&](const Record& record) {
        // Files that were joined end to end repeat their header.
        if ((!has_width(record) && record.first_letter == '#') ||
            (header.size() > 1 && record.size == header_size && record.width == header.size() &&
             *records_.cells(record) == header)) {
            lines.add(std::to_string(record.line));
        } else {
            kept.push_back(record);
        }
    });
    records_.list = std::move(kept);
    if (!lines.empty()) {
        notes_.push_back(
            fmt::format("Left out, as comments or the header again: line {}.", lines.text()));
    }
}

void RawTable::store_columns() {
    store_ = ColumnStore(columns(), share_);
    // The text from `start` on, as a read for each row would be slow.
    std::string window;
    Bytes start = 0;
    records_.list.for_each([&](const Record& record) {
        if (record.offset + record.size > start + std::ssize(window)) {
            start = record.offset;
            window = records_.text.text(start, std::max<Bytes>(record.size, 64 * kibibyte));
        }
        store_.add_row(std::string_view(window).substr(record.offset - start,
                                                       has_width(record) ? record.size : 0));
    });
    store_.flush();
}

std::optional<std::size_t> RawTable::find(const std::string& name) const {
    auto found = places_.find(name);
    found = found == places_.end() ? places_.find(label_key(name)) : found;
    return found == places_.end() ? std::nullopt : std::optional(found->second);
}

std::size_t RawTable::place_of(const std::string& name) const {
    const std::optional<std::size_t> place = find(name);
    if (!place) {
        reject("{} It was read as {}", unknown_name("column", name, {names_.begin(), names_.end()}),
               description());
    }
    return *place;
}

bool RawTable::has_width(const Record& record) const {
    return record.width >= min_width_ && record.used_width <= columns();
}

std::string RawTable::width_fault(std::int64_t row) const {
    const Record record = records_.list[row];
    return has_width(record)
               ? ""
               : fmt::format("has {}, but the table has {}", counted(record.width, "cell"),
                             counted(static_cast<std::int64_t>(min_width_), "column"));
}

std::string RawTable::cell(std::int64_t row, std::size_t column) const {
    const Record record = records_.list[row];
    return has_width(record) && column < record.width
               ? std::string(records_.cells(record)->at(column))
               : "";
}

ColumnCells RawTable::column(std::size_t place) const {
    return prose_.contains(place) ? abridged_column(place)
                                  : ColumnCells(store_, place, rows(), SIZE_MAX);
}

std::string RawTable::description() const {
    if (delimiter_ == '\0') {
        return "JSON lines";
    }
    return fmt::format(
        "a table {}with {}s between cells and {}", encoding_.empty() ? "" : "in " + encoding_ + " ",
        delimiter_name(delimiter_),
        has_header() ? fmt::format("its header on line {}", header_line_) : "no header");
}

}  // namespace tidemark
