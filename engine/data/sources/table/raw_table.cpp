#include "engine/data/sources/table/raw_table.h"

#include <algorithm>
#include <span>

#include "engine/data/labels.h"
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

RawTable::RawTable(const DataSettings& settings) {
    TextFile file = read_text_file(settings.path, settings.table.encoding);
    encoding_ = std::move(file.encoding);
    if (is_jsonl(settings.path)) {
        // Runs know texts of bytes by the hashes of their trimmed cells.
        records_ = jsonl_records(file.text, settings.tokenizer.empty() ? "" : settings.column);
        header_line_ = 1;
        delimiter_ = '\0';
        name_columns(cells(0), records_.list.front().width);
        records_.list.erase(records_.list.begin());
        return;
    }
    const std::vector<std::string> described = described_names(settings);
    delimiter_ = settings.table.delimiter ? *settings.table.delimiter : find_delimiter(file.text);
    records_ = split_records(std::move(file.text), delimiter_);
    if (records_.open_quote_line > 0) {
        reject("line {}: a quote opens here and never closes", records_.open_quote_line);
    }
    const TableStart start =
        find_table_start(records_, settings.table.header, described, stated_columns(settings));
    const Cells header = start.header ? cells(*start.header) : Cells{};
    header_line_ = start.header ? line(*start.header) : 0;
    const bool ends_in_gaps = start.first_row < rows() &&
                              std::ranges::none_of(
                                  std::span(records_.list).subspan(start.first_row),
                                  [&](const Record& row) { return row.used_width == start.width; });
    name_columns(header, ends_in_gaps ? start.width - 1 : start.width);
    if (const std::size_t above = start.header.value_or(start.first_row); above > 0) {
        notes_.push_back(fmt::format(
            "What stands above line {} is left out, as a title or comments.", line(above)));
    }
    keep_rows(start.first_row, header);
    if (rows() == 0) {
        reject("has no rows below its header, on line {}", header_line_);
    }
    std::erase_if(records_.gap_lines, [&](std::int64_t gap) {
        return gap < (has_header() ? header_line_ : line(0)) || gap > line(rows() - 1);
    });
    if (const std::vector<std::int64_t>& gaps = records_.gap_lines; !gaps.empty()) {
        notes_.push_back(fmt::format("Left out, as every cell is empty: {}, from line {} on.",
                                     counted(std::ssize(gaps), "row"), gaps.front()));
    }
}

std::int64_t RawTable::number(std::size_t row) const {
    const std::vector<std::int64_t>& gaps = records_.gap_lines;
    return static_cast<std::int64_t>(row) + 1 +
           (std::ranges::lower_bound(gaps, line(row)) - gaps.begin());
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

void RawTable::keep_rows(std::size_t first, const Cells& header) {
    std::vector<Record>& list = records_.list;
    list.erase(list.begin(), list.begin() + static_cast<std::ptrdiff_t>(first));
    std::vector<std::string> lines;
    std::erase_if(list, [&](const Record& record) {
        const std::string_view cell = &records_.text[record.offset];
        // Files that were joined end to end repeat their header.
        const bool is_no_row =
            (is_comment({cell}) && !has_width(record)) ||
            (header.size() > 1 && cell == header.front() && records_.cells(record) == header);
        if (is_no_row) {
            lines.push_back(std::to_string(record.line));
        }
        return is_no_row;
    });
    if (!lines.empty()) {
        notes_.push_back(fmt::format("Left out, as comments or the header again: line {}.",
                                     joined_at_most(lines, 5, ", ")));
    }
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

std::string RawTable::width_fault(std::size_t row) const {
    const Record& record = records_.list.at(row);
    return has_width(record)
               ? ""
               : fmt::format("has {}, but the table has {}", counted(record.width, "cell"),
                             counted(static_cast<std::int64_t>(min_width_), "column"));
}

void RawTable::drop_last_rows(std::size_t count) {
    records_.list.resize(rows() - count);
}

void RawTable::for_each_column(const std::function<void(std::size_t, const Cells&)>& visit,
                               std::size_t max) const {
    // Rows lie far apart, so each is visited for several columns at once.
    const std::size_t end = std::min(columns(), max);
    std::vector<Cells> tile(std::clamp<std::size_t>(65'536 / (rows() + 1), 1, 64), Cells(rows()));
    std::vector<std::size_t> offsets(rows());
    std::ranges::transform(records_.list, offsets.begin(), &Record::offset);
    for (std::size_t first = 0; first < end; first += tile.size()) {
        const std::size_t count = std::min(tile.size(), end - first);
        for (std::size_t row = 0; row < offsets.size(); ++row) {
            const Record& record = records_.list[row];
            const std::size_t width = has_width(record) ? record.width : 0;
            for (std::size_t column = 0; column < count; ++column) {
                std::string_view& cell = tile[column][row] = {};
                if (first + column < width) {
                    // Cells are too short for strlen to pay.
                    const char* const start = records_.text.data() + offsets[row];
                    cell = {start, std::ranges::find(start, std::unreachable_sentinel, '\0')};
                    offsets[row] += cell.size() + 1;
                }
            }
        }
        for (std::size_t column = 0; column < count; ++column) {
            visit(first + column, tile[column]);
        }
    }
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
