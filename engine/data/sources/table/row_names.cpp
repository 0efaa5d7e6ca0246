#include "engine/data/sources/table/row_names.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/support/text.h"

namespace tidemark {

namespace {

/// "patient", "id" for "PatientID" and "patient_id".
std::vector<std::string> heading_words(std::string_view heading) {
    std::vector<std::string> words(1);
    char last = ' ';
    for (const char letter : heading) {
        const bool is_gap = std::string_view(" _-.:()[]").find(letter) != std::string_view::npos;
        if (is_gap || (letter >= 'A' && letter <= 'Z' && last >= 'a' && last <= 'z')) {
            words.emplace_back();
        }
        words.back() += is_gap ? "" : lower_case({&letter, 1});
        last = letter;
    }
    std::erase(words, "");
    return words;
}

/// A patient may have several rows, and is still no category.
bool hardly_repeat(std::int64_t distinct, std::int64_t rows, bool are_called_ids) {
    return distinct == rows || (distinct > 20 && distinct * (are_called_ids ? 10 : 2) > rows);
}

bool is_whole(double value) {
    return value == std::round(value);
}

}  // namespace

bool is_called_id(std::string_view heading) {
    const std::vector<std::string> words = heading_words(heading);
    constexpr std::array anywhere{"id", "uid", "uuid", "guid", "mrn", "accession", "barcode"};
    constexpr std::array at_the_end{"no", "nr", "number", "key", "idx", "#"};
    constexpr std::array alone{"index",   "row",         "unnamed: 0", "...1",
                               "patient", "subject",     "customer",   "user",
                               "case",    "participant", "sample",     "serial"};
    // Words that only end as "patientid" does.
    constexpr std::array endings{"paid",  "acid",  "grid",    "lipid",  "fluid", "solid",
                                 "valid", "humid", "thyroid", "liquid", "covid"};
    const auto ends_in_id = [&](const std::string& word) {
        return word.size() > 4 && word.ends_with("id") &&
               std::ranges::none_of(endings, [&](const char* end) { return word.ends_with(end); });
    };
    return words.empty() || std::ranges::count(alone, lower_case(heading)) > 0 ||
           std::ranges::find_first_of(words, anywhere) != words.end() ||
           std::ranges::count(at_the_end, words.back()) > 0 || ends_in_id(words.back());
}

bool are_names(const CellCounts& counts, std::string_view heading) {
    const bool is_called = is_called_id(heading);
    return counts.distinct > (is_called ? 1 : 4) &&
           hardly_repeat(counts.distinct, counts.rows, is_called);
}

bool are_stated_ids(const SpooledVector<double>& values, std::string_view heading) {
    if (!is_called_id(heading) || !std::ranges::all_of(values, [&](double value) {
            return std::isnan(value) || is_whole(value) || heading.empty();
        })) {
        return false;
    }
    SpooledVector<double> filled(values.share());
    std::ranges::copy_if(values, std::back_inserter(filled),
                         [](double value) { return !std::isnan(value); });
    const std::int64_t rows = filled.size();
    return hardly_repeat(distinct(std::move(filled)).size(), rows, true);
}

bool may_be_serial(const ColumnCells& cells) {
    ByCell<bool> seen;
    return std::ranges::all_of(cells, [&](std::string_view cell) {
        return is_whole(parse_finite(cell).value_or(0)) &&
               (seen.size() > max_categories || seen.find_or_add(cell).second);
    });
}

bool are_serial_numbers(const SpooledVector<double>& values, std::string_view heading) {
    if (!std::ranges::all_of(values, is_whole)) {
        return false;
    }
    // Of n numbers drawn from a range of r, about n * n / 2r pairs are equal.
    const auto [min, max] = std::ranges::minmax(values);
    const auto count = static_cast<double>(values.size());
    const double range = max - min + 1;
    if (count * count / (2 * range) < 12 || range > 1000 * count ||
        distinct(values).size() < values.size()) {
        return false;
    }
    constexpr std::array times{"t",   "time", "timestamp", "date",    "year", "month", "week",
                               "day", "days", "hour",      "seconds", "step", "age",   "epoch"};
    const std::vector<std::string> words = heading_words(heading);
    return std::ranges::find_first_of(words, times) == words.end();
}

}  // namespace tidemark
