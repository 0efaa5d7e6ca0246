#include "engine/data/sources/table/header.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <span>

#include "engine/data/labels/labels.h"
#include "engine/data/sources/table/cell_time.h"
#include "engine/io/csv/cell_number.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

struct OpeningRow {
    /// Among the records.
    std::int64_t index;
    OwnedCells text;
    Cells cells = *text;

    std::size_t filled() const { return cells.size() - std::ranges::count(cells, ""); }
};

using OpeningRows = std::span<const OpeningRow>;

bool looks_measured(std::string_view cell) {
    return looks_numeric(cell) || parse_time(cell, DateOrder::day_first) ||
           parse_time(cell, DateOrder::month_first);
}

bool has_measures(const OpeningRow& row) {
    return std::ranges::any_of(row.cells, looks_measured);
}

/// The first records that are no comments: some hundreds, or a few wide ones.
std::vector<OpeningRow> opening_rows(const Records& records) {
    const auto starts_with_hash = [](const Record& record) { return record.first_letter == '#'; };
    // Every row may start with a colour or a rank.
    const auto plain =
        std::ssize(records.list) - std::ranges::count_if(records.list, starts_with_hash);
    std::vector<OpeningRow> rows;
    std::size_t cells = 0;
    for (std::int64_t index = 0;
         index < records.list.size() && rows.size() < 300 && (rows.size() < 20 || cells < 50'000);
         ++index) {
        const Record& record = records.list[index];
        if ((plain < 2 || !starts_with_hash(record)) &&
            records.text.text(record.offset, 4) != "sep=") {
            rows.push_back({index, records.cells(record)});
            cells += record.width;
        }
    }
    if (rows.empty()) {
        reject("holds no table: it is empty");
    }
    return rows;
}

std::size_t commonest_width(OpeningRows rows) {
    std::map<std::size_t, int> by_width;
    for (const OpeningRow& row : rows) {
        ++by_width[row.cells.size()];
    }
    return std::ranges::max_element(
               by_width, {}, [](const auto& entry) { return std::pair(entry.second, entry.first); })
        ->first;
}

/// Titles and remarks fill half of the table's width at most, or are much shorter than its rows.
OpeningRows without_titles(OpeningRows rows, std::size_t width) {
    std::size_t fullest = 0;
    for (const OpeningRow& row : rows) {
        fullest = std::max(fullest, std::min(row.filled(), width));
    }
    const auto is_of_table = [&](const OpeningRow& row) {
        const bool is_sparse_sample = row.cells.size() == width && looks_numeric(row.cells.front());
        // A data frame's index has no heading.
        const bool follows_index =
            row.cells.size() == width && row.cells.front().empty() && row.filled() + 1 == width;
        return is_sparse_sample || follows_index ||
               (row.cells.size() + 1 >= width && 2 * row.filled() > fullest);
    };
    const auto first = std::ranges::find_if(rows, is_of_table);
    return first == rows.end() ? rows : OpeningRows(first, rows.end());
}

std::size_t count_named(const Cells& cells, const std::set<std::string>& keys) {
    return std::ranges::count_if(
        cells, [&](std::string_view cell) { return keys.contains(label_key(cell)); });
}

std::set<std::string> keys_of(const std::vector<std::string>& names) {
    std::set<std::string> keys;
    std::ranges::transform(names, std::inserter(keys, keys.end()), label_key);
    return keys;
}

/// The numbers of a row, if at least three rise in equal steps, as years and wavelengths do.
std::vector<double> even_steps(const Cells& cells) {
    std::vector<double> numbers;
    for (const std::string_view cell : cells) {
        if (const auto number = parse_finite(cell)) {
            numbers.push_back(*number);
        }
    }
    const double step = numbers.size() < 3 ? 0 : numbers[1] - numbers[0];
    const auto is_uneven = [&](double a, double b) { return std::abs(b - a - step) > step / 100; };
    return step > 0 && std::ranges::adjacent_find(numbers, is_uneven) == numbers.end()
               ? numbers
               : std::vector<double>{};
}

/// How the cells of a first row compare with those below them, counted over the columns.
struct Comparison {
    std::size_t words_over_numbers = 0;
    std::size_t recurring_words = 0;
    /// Above a column of words that all repeat.
    std::size_t lone_words = 0;
    std::size_t numbers = 0;
    /// Whole above fractions, or far outside their range.
    std::size_t odd_numbers = 0;

    void add(std::string_view top, const Cells& below) {
        const auto measures = std::ranges::count_if(below, looks_measured);
        if (!looks_measured(top)) {
            const std::set distinct(below.begin(), below.end());
            words_over_numbers += 2 * measures > std::ssize(below) ? 1 : 0;
            recurring_words += distinct.contains(top) ? 1 : 0;
            lone_words += !distinct.contains(top) && 10 * distinct.size() <= below.size() ? 1 : 0;
        } else {
            ++numbers;
            odd_numbers += below.size() >= 10 && (measures == 0 || is_odd(top, below)) ? 1 : 0;
        }
    }

    static bool is_odd(std::string_view top, const Cells& below) {
        const auto has_mark = [](std::string_view cell) {
            return cell.find_first_of(".,") != std::string_view::npos;
        };
        const auto value_of = [](std::string_view cell) {
            return parse_quantity(cell, cell.find(',') == std::string_view::npos ? '.' : ',')
                .value_or(Quantity{})
                .value;
        };
        const auto [low, high] = std::ranges::minmax(below, {}, value_of);
        const double range = value_of(high) - value_of(low);
        return (!has_mark(top) && value_of(top) != 0 && std::ranges::all_of(below, has_mark)) ||
               (range > 0 && (value_of(top) > value_of(high) + 3 * range ||
                              value_of(top) < value_of(low) - 3 * range));
    }
};

Comparison compare_with_rest(OpeningRows rows) {
    Comparison comparison;
    const Cells& first = rows.front().cells;
    for (std::size_t place = 0; place < first.size(); ++place) {
        Cells below;
        for (const OpeningRow& row : rows.subspan(1)) {
            if (place < row.cells.size() && !is_placeholder(row.cells[place])) {
                below.push_back(row.cells[place]);
            }
        }
        if (!is_placeholder(first[place])) {
            comparison.add(first[place], below);
        }
    }
    return comparison;
}

/// For rows of which the first has numbers, or of which none has. Empty if it could be either.
std::optional<bool> starts_with_header(OpeningRows rows) {
    const Cells& first = rows.front().cells;
    if (rows.size() > 1 && first.size() + 1 == rows[1].cells.size() &&
        !rows[1].cells.back().empty()) {
        return true;  // R gives the rows' names no heading
    }
    const Comparison found = compare_with_rest(rows);
    if (found.numbers == 0) {
        return found.recurring_words < std::max<std::size_t>(rows.front().filled(), 2);
    }
    if (found.words_over_numbers > 0) {
        return true;
    }
    const std::vector<double> steps = rows.size() > 1 && even_steps(rows[1].cells).empty()
                                          ? even_steps(first)
                                          : std::vector<double>{};
    // pandas calls columns 0, 1, 2, and people call them 2024.
    const bool is_usual = !steps.empty() && steps[1] - steps[0] == 1 &&
                          (steps[0] == 0 || (steps[0] >= 1900 && steps.back() <= 2100));
    const bool are_odd = found.odd_numbers == found.numbers;
    const int signs = (steps.empty() ? 0 : 1) + (found.lone_words > 0 ? 1 : 0) + (are_odd ? 1 : 0);
    if (found.recurring_words > 0 || (signs == 0 && !is_usual)) {
        return false;
    }
    return is_usual || signs > 1 || steps.size() > 4 ? std::optional(true) : std::nullopt;
}

/// numpy.savetxt writes its header as the last comment.
std::optional<std::int64_t> commented_header(const Records& records, const TableStart& start) {
    if (start.first_row == 0) {
        return std::nullopt;
    }
    const OwnedCells text = records.cells(records.list[start.first_row - 1]);
    const Cells& cells = *text;
    const bool has_width =
        cells.size() == start.width || (cells.size() == start.width + 1 && cells.front() == "#");
    return is_comment(cells) && has_width && std::ranges::none_of(cells, looks_measured)
               ? std::optional(start.first_row - 1)
               : std::nullopt;
}

TableStart infer_start(const Records& records, OpeningRows rows, std::size_t width,
                       const std::vector<std::string>& stated) {
    const auto below = [&](const OpeningRow& header) {
        return TableStart{header.index, header.index + 1, width};
    };
    const auto first_sample = std::ranges::find_if(rows, has_measures);
    if (first_sample != rows.begin() && first_sample != rows.end()) {
        return below(
            *std::ranges::max_element(rows.begin(), first_sample, {}, &OpeningRow::filled));
    }
    const std::optional<bool> has_header =
        count_named(rows.front().cells, keys_of(stated)) > 0 ? true : starts_with_header(rows);
    if (!has_header) {
        reject(R"(line {0}: may be a header or a sample; set "header" to {0}, or to 0 for none)",
               records.list[rows.front().index].line);
    }
    return *has_header ? below(rows.front()) : TableStart{std::nullopt, rows.front().index, width};
}

}  // namespace

std::string numbered_column(std::size_t place) {
    return fmt::format("column {}", place + 1);
}

bool is_comment(const Cells& cells) {
    return cells.front().starts_with('#');
}

TableStart find_table_start(const Records& records, std::optional<std::int64_t> line,
                            const std::vector<std::string>& described,
                            const std::vector<std::string>& stated) {
    const std::vector<OpeningRow> opening = opening_rows(records);
    if (line && *line > 0) {
        const auto header = std::ranges::find(records.list, *line, &Record::line);
        if (header == records.list.end()) {
            reject(R"("header" is {}, but no row starts on that line)", *line);
        }
        const std::int64_t index = header - records.list.begin();
        return {index, index + 1, records.list[std::min(index + 1, records.list.size() - 1)].width};
    }
    const std::size_t width = commonest_width(opening);
    // A trained model's columns are looked for by name, so nothing is left to guess.
    const std::set<std::string> keys = keys_of(described);
    const auto names_in = [&](const OpeningRow& row) { return count_named(row.cells, keys); };
    if (!keys.empty() && !line) {
        const auto best = std::ranges::max_element(opening, {}, names_in);
        if (2 * names_in(*best) >= keys.size()) {
            return {best->index, best->index + 1, width};
        }
    }
    const OpeningRows rows = without_titles(opening, width);
    const bool was_unnamed =
        !described.empty() && std::ranges::all_of(described, [](const std::string& name) {
            return name.starts_with("column ");
        });
    TableStart start = line || was_unnamed ? TableStart{std::nullopt, rows.front().index, width}
                                           : infer_start(records, rows, width, stated);
    if (!start.header && !line && !was_unnamed) {
        start.header = commented_header(records, start);
    }
    return start;
}

}  // namespace tidemark
