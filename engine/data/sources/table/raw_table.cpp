#include "engine/data/sources/table/raw_table.h"

#include <algorithm>
#include <span>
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
        // Runs know texts of bytes by the hashes of their trimmed cells.
        records_ =
            jsonl_records(file.text, settings.tokenizer.empty() ? "" : settings.column, share_);
        header_line_ = 1;
        delimiter_ = '\0';
        name_columns(*cells(0), records_.list.front().width);
        records_.list.erase(records_.list.begin());
        return;
    }
    const std::vector<std::string> described = described_names(settings);
    delimiter_ = settings.table.delimiter ? *settings.table.delimiter : find_delimiter(file.text);
    records_ = split_records(std::exchange(file.text, Spool(0)), delimiter_, share_);
    if (records_.open_quote_line > 0) {
        reject("line {}: a quote opens here and never closes", records_.open_quote_line);
    }
    const TableStart start =
        find_table_start(records_, settings.table.header, described, stated_columns(settings));
    const OwnedCells heading = start.header ? cells(*start.header) : OwnedCells();
    const Cells& header = *heading;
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
    const std::size_t header_size = joined(header, " ").size() + 1;
    std::erase_if(list, [&](const Record& record) {
        // Files that were joined end to end repeat their header.
        const bool is_no_row = (!has_width(record) && record.first_letter == '#') ||
                               (header.size() > 1 && record.size == header_size &&
                                record.width == header.size() && *records_.cells(record) == header);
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

std::vector<std::vector<char>> RawTable::read_columns(std::size_t first, std::size_t count,
                                                      std::vector<std::uint32_t>& taken,
                                                      bool abridges) const {
    std::vector<std::vector<char>> texts(count);
    std::string part;
    for (std::size_t row = 0; row < rows(); ++row) {
        const Record& record = records_.list[row];
        const std::size_t width = has_width(record) ? record.width : 0;
        const std::size_t wanted = std::min(count, width - std::min(first, width));
        // Twice their share of the row mostly holds those cells.
        const std::size_t rest = wanted == 0 ? 0 : record.size - taken[row];
        for (const std::size_t size :
             {std::min(rest, 2 * wanted * record.size / record.width), rest}) {
            part.resize(size);
            records_.text.read(record.offset + taken[row], std::span(part));
            if (size == rest || std::cmp_greater_equal(std::ranges::count(part, '\0'), wanted)) {
                break;
            }
        }
        const char* next = part.data();
        for (std::size_t column = 0; column < count; ++column) {
            // Cells are too short for strlen to pay.
            std::string_view cell(
                next,
                column < wanted ? std::ranges::find(next, std::unreachable_sentinel, '\0') : next);
            next += column < wanted ? cell.size() + 1 : 0;
            cell = abridges || prose_.contains(first + column) ? abridged(cell) : cell;
            texts[column].insert(texts[column].end(), cell.begin(), cell.end());
            texts[column].push_back('\0');
        }
        taken[row] += static_cast<std::uint32_t>(next - part.data());
    }
    return texts;
}

// Rows lie far apart, so each is visited for several columns at once.
void RawTable::for_each_column(const std::function<void(std::size_t, const Cells&)>& visit) const {
    const std::size_t room = std::max<std::size_t>(std::min(share_, 16 * mebibyte), 64 * rows());
    const std::size_t together =
        std::clamp<std::size_t>(room * columns() / (records_.text.size() + 1), 1, 4096);
    std::vector<std::uint32_t> taken(rows());
    for (std::size_t place = 0; place < columns();) {
        for (std::vector<char>& text :
             read_columns(place, std::min(together, columns() - place), taken, false)) {
            visit(place++, *OwnedCells(std::move(text)));
        }
    }
}

std::vector<OwnedCells> RawTable::abridged_columns(std::size_t count) const {
    std::vector<std::uint32_t> taken(rows());
    std::vector<OwnedCells> found;
    for (std::vector<char>& text : read_columns(0, std::min(count, columns()), taken, true)) {
        found.emplace_back(std::move(text));
    }
    return found;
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
