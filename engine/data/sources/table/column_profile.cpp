#include "engine/data/sources/table/column_profile.h"

#include <algorithm>
#include <map>
#include <set>

#include "engine/data/sources/table/cell_time.h"
#include "engine/io/csv/cell_number.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

/// With more different values than this, numbers are measurements and not codes.
constexpr std::size_t max_codes = 20;
/// Ids that start with a digit may each seem to have their own.
constexpr std::size_t max_units = 1000;

std::optional<double> value_in(const std::optional<Quantity>& quantity) {
    return quantity ? std::optional(quantity->value) : std::nullopt;
}

/// Up to one more than `max`, of the cells that are numbers or of those that are words.
std::size_t count_distinct(const ColumnCells& cells, bool of_numbers, std::size_t max) {
    std::set<std::string, std::less<>> distinct;
    for (const std::string_view cell : cells) {
        if (distinct.size() <= max && !distinct.contains(cell) && !is_placeholder(cell) &&
            looks_numeric(cell) == of_numbers) {
            distinct.emplace(cell);
        }
    }
    return distinct.size();
}

bool is_whole_number(std::string_view cell) {
    constexpr std::size_t max_digits = 300;
    return !cell.empty() && cell.size() < max_digits &&
           std::ranges::all_of(cell, [](char letter) { return letter >= '0' && letter <= '9'; });
}

/// Nearly every cell of a large table is one, and needs no second reading with a decimal comma.
bool count_as_plain_number(Votes& marks, std::string_view cell) {
    if (is_whole_number(cell)) {
        return true;
    }
    const bool has_point = std::ranges::count(cell, '.') > 0;
    const bool is_plain =
        (!has_point || (marks.only[0] > 0 && marks.only[1] == 0)) && parse_finite(cell);
    marks.only[0] += is_plain && has_point ? 1 : 0;
    return is_plain;
}

bool count_as_time(Votes& orders, std::int64_t row, std::string_view cell) {
    return cell.find_first_of("-/.: ", 1) != std::string_view::npos &&
           orders.count(row, parse_time(cell, DateOrder::day_first),
                        parse_time(cell, DateOrder::month_first));
}

}  // namespace

bool Votes::count(std::int64_t row, std::optional<double> first, std::optional<double> second) {
    only[0] += first && !second ? 1 : 0;
    only[1] += second && !first ? 1 : 0;
    if (first && second && first != second && !doubtful_row) {
        doubtful_row = row;
    }
    return first || second;
}

void Votes::include(const Votes& other) {
    only[0] += other.only[0];
    only[1] += other.only[1];
}

std::optional<int> Votes::verdict() const {
    return only[0] == only[1] ? std::nullopt : std::optional(only[0] > only[1] ? 0 : 1);
}

ColumnProfile::ColumnProfile(const ColumnCells& cells) {
    struct Uses {
        std::string unit;
        std::int64_t count = 0;
    };
    std::map<std::string, Uses> units;
    std::int64_t row = -1;
    for (const std::string_view cell : cells) {
        ++row;
        if (count_as_plain_number(marks, cell)) {
            ++numbers;
            continue;
        }
        if (is_placeholder(cell)) {
            ++(cell.empty() ? empty : placeholders);
            continue;
        }
        const std::optional<Quantity> with_point = parse_quantity(cell, '.');
        const std::optional<Quantity> with_comma = parse_quantity(cell, ',');
        if (!marks.count(row, value_in(with_point), value_in(with_comma))) {
            ++(count_as_time(orders, row, cell) ? times : words);
            continue;
        }
        ++numbers;
        const std::string own = with_point.value_or(with_comma.value_or(Quantity{})).unit;
        if (!own.empty() && (units.size() < max_units || units.contains(unit_key(own)))) {
            ++units.try_emplace(unit_key(own), Uses{own}).first->second.count;
        }
    }
    for (const auto& [key, uses] : units) {
        if (2 * uses.count > numbers || (units.size() == 1 && is_currency(key))) {
            unit = uses.unit;
        }
    }
    const bool may_be_codes = units.size() > 1 && numbers > 0;
    has_codes = may_be_codes && count_distinct(cells, true, max_codes) <= max_codes;
    has_stand_in_words = words > 0 && numbers > 0 && count_distinct(cells, false, 3) <= 3 &&
                         count_distinct(cells, true, max_codes) > max_codes;
}

ColumnType ColumnProfile::type() const {
    if ((2 * numbers > filled() && !has_codes) || has_stand_in_words) {
        return ColumnType::number;
    }
    return 2 * times > filled() ? ColumnType::time : ColumnType::category;
}

}  // namespace tidemark
