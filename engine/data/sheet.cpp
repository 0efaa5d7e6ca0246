#include "engine/data/sheet.h"

#include <algorithm>
#include <array>
#include <map>
#include <span>
#include <utility>

#include "engine/data/cell_number.h"
#include "engine/support/error.h"
#include "engine/support/files.h"
#include "engine/support/system_memory.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

bool looks_numeric(const std::string& cell) {
    return parse_cell_number(cell, '.') || parse_cell_number(cell, ',');
}

std::size_t filled_cells(const Record& record) {
    return record.cells.size() - std::ranges::count(record.cells, std::string());
}

/// The first records, without titles and remarks, which fill half of the table's width at most.
std::vector<Record> first_full_records(std::string_view text, char delimiter) {
    std::vector<Record> records;
    std::map<std::size_t, int> by_width;
    RecordReader reader(text, delimiter);
    for (std::optional<Record> record; records.size() < 100 && (record = reader.next());) {
        if (!record->cells.front().starts_with("sep=")) {
            ++by_width[record->cells.size()];
            records.push_back(std::move(*record));
        }
    }
    if (records.empty()) {
        reject("holds no table: it is empty");
    }
    const std::size_t width = std::ranges::max_element(by_width, {}, [](const auto& entry) {
                                  return std::pair(entry.second, entry.first);
                              })->first;
    std::size_t fullest = 0;
    for (const Record& record : records) {
        fullest = std::max(fullest, std::min(filled_cells(record), width));
    }
    std::erase_if(records,
                  [&](const Record& record) { return 2 * filled_cells(record) <= fullest; });
    return records;
}

/// For a first record with numbers in it: pandas calls columns 0, 1, 2, and people call them 2024.
bool is_header_with_numbers(const Record& first, const Record& second) {
    bool counts_up = first.cells.size() > 2;
    for (std::size_t column = 0; column < std::min(first.cells.size(), second.cells.size());
         ++column) {
        const std::string& cell = first.cells[column];
        if (!is_missing_cell(cell) && !looks_numeric(cell) && looks_numeric(second.cells[column])) {
            return true;
        }
        counts_up = counts_up && (cell == std::to_string(column) ||
                                  (column > 1 && column + 1 == first.cells.size()));
    }
    return counts_up;
}

/// As a spreadsheet's last row often is.
bool is_row_of_totals(const Record& record) {
    constexpr std::array words{"total", "totals", "total:", "grand total", "sum"};
    const auto first = std::ranges::find_if_not(record.cells, &std::string::empty);
    return std::ranges::count(words, lower_case(*first)) > 0;
}

/// Evidence for a column's decimal mark.
struct MarkVotes {
    std::int64_t points = 0;
    std::int64_t commas = 0;
    /// The first cell that reads as one number with a point and as another with a comma.
    std::string doubtful;
    std::int64_t doubtful_line = 0;

    /// Returns whether the cell is a number at all.
    bool count(const std::string& cell, std::int64_t line) {
        const auto with_point = parse_cell_number(cell, '.');
        const auto with_comma = cell.find_first_of(".,") == std::string::npos
                                    ? with_point
                                    : parse_cell_number(cell, ',');
        points += with_point && !with_comma ? 1 : 0;
        commas += with_comma && !with_point ? 1 : 0;
        if (with_point && with_comma && with_point != with_comma && doubtful.empty()) {
            doubtful = cell;
            doubtful_line = line;
        }
        return with_point || with_comma;
    }

    std::optional<char> verdict() const {
        return points == commas ? std::nullopt : std::optional(points > commas ? '.' : ',');
    }
};

void profile_row(const Record& record, std::vector<SheetColumn>& columns,
                 std::vector<MarkVotes>& votes) {
    for (std::size_t index = 0; index < std::min(columns.size(), record.cells.size()); ++index) {
        const std::string& cell = record.cells[index];
        if (is_missing_cell(cell)) {
            continue;
        }
        SheetColumn& column = columns[index];
        ++column.filled;
        column.numbers += votes[index].count(cell, record.place.line) ? 1 : 0;
        if (column.distinct.size() <= SheetColumn::most_distinct) {
            column.distinct.insert(cell);
        }
    }
}

/// What is stated holds; else what the column shows; else what the whole file does.
void choose_decimal_marks(std::vector<SheetColumn>& columns, const std::vector<MarkVotes>& votes,
                          std::optional<char> stated, char delimiter) {
    MarkVotes overall;
    for (const MarkVotes& own : votes) {
        overall.points += own.points;
        overall.commas += own.commas;
    }
    // With nothing else to go by, semicolons go with decimal commas, and all else with points.
    const char usual = delimiter == ';' ? ',' : '.';
    for (std::size_t index = 0; index < columns.size(); ++index) {
        const MarkVotes& own = votes[index];
        std::optional<char> mark = stated ? stated : own.verdict();
        mark = mark ? mark : overall.verdict();
        columns[index].decimal_mark = mark.value_or(usual);
        if (!mark && !own.doubtful.empty() && own.doubtful.find(usual) == std::string::npos) {
            columns[index].ambiguity = fmt::format(
                R"(line {}: '{}' in column '{}' may have decimals or thousands; set "decimal" to "point" or "comma")",
                own.doubtful_line, own.doubtful, columns[index].name);
        }
    }
}

}  // namespace

Sheet::Sheet(const std::filesystem::path& file, std::optional<char> decimal_mark)
    : text_(decode_text(read_file(file, available_memory() / 5))),
      delimiter_(find_delimiter(text_)) {
    read_header();
    profile_columns(decimal_mark);
    if (rows_.empty()) {
        reject("has no rows below its header, on line {}", header_line_);
    }
}

void Sheet::read_header() {
    const std::vector<Record> records = first_full_records(text_, delimiter_);
    const auto first_data = std::ranges::find_if(records, [](const Record& record) {
        return std::ranges::any_of(record.cells, looks_numeric);
    });
    const bool has_header = first_data != records.begin() ||
                            (records.size() > 1 && is_header_with_numbers(records[0], records[1]));
    const Record& header = *std::ranges::max_element(
        records.begin(), std::max(first_data, records.begin() + 1), {}, filled_cells);
    header_line_ = has_header ? header.place.line : 0;
    first_row_ = header.place;
    std::set<std::string> names;
    for (const std::string& cell : header.cells) {
        const bool is_named = has_header && !cell.empty();
        columns_.push_back(
            {is_named ? cell : fmt::format("column {}", columns_.size() + 1), is_named});
        least_width_ = cell.empty() ? least_width_ : columns_.size();
        if (!names.insert(columns_.back().name).second) {
            reject("line {}: two columns are called '{}'", header_line_, cell);
        }
    }
}

void Sheet::profile_columns(std::optional<char> decimal_mark) {
    std::vector<MarkVotes> votes(columns_.size());
    RecordReader reader(text_, delimiter_, first_row_);
    if (header_line_ > 0) {
        reader.next();
    }
    std::optional<Record> next = reader.next();
    while (const std::optional<Record> record = std::exchange(next, reader.next())) {
        if (!next && is_row_of_totals(*record) &&
            !columns_.front().distinct.contains(record->cells.front())) {
            totals_line_ = record->place.line;
            break;
        }
        rows_.push_back(record->place);
        if (has_width(*record)) {
            profile_row(*record, columns_, votes);
        }
    }
    choose_decimal_marks(columns_, votes, decimal_mark, delimiter_);
}

bool Sheet::has_width(const Record& record) const {
    const std::span cells = record.cells;
    return cells.size() >= least_width_ &&
           std::ranges::all_of(cells.subspan(std::min(cells.size(), columns_.size())),
                               &std::string::empty);
}

std::vector<std::string> Sheet::cells(std::int64_t row) const {
    Record record = RecordReader(text_, delimiter_, rows_.at(row)).next().value_or(Record{});
    if (!has_width(record)) {
        reject("has {}, but the table has {}", counted(std::ssize(record.cells), "cell"),
               counted(static_cast<std::int64_t>(least_width_), "column"));
    }
    record.cells.resize(columns_.size());
    return std::move(record.cells);
}

std::string Sheet::description() const {
    const std::map<char, std::string> names{{',', "commas"}, {';', "semicolons"}, {'\t', "tabs"}};
    const bool has_commas = std::ranges::any_of(columns_, [](const SheetColumn& column) {
        return column.is_numeric() && column.decimal_mark == ',';
    });
    return fmt::format(
        "a table with {} between cells, decimal {} and {}",
        names.contains(delimiter_) ? names.at(delimiter_) : std::string{delimiter_},
        has_commas ? "commas" : "points",
        header_line_ > 0 ? fmt::format("its header on line {}", header_line_) : "no header");
}

}  // namespace tidemark
