#include "engine/data/sources/table/column_reader.h"

#include <algorithm>
#include <cmath>

#include "engine/data/sources/table/categories.h"
#include "engine/data/sources/table/cell_time.h"
#include "engine/io/csv/cell_number.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

/// Whether a number with that unit is in the column's.
bool has_unit(const Quantity& quantity, const std::string& unit) {
    if (!quantity.unit.empty()) {
        // A spreadsheet may show any plain number as money or as a percentage.
        return unit_key(quantity.unit) == unit_key(unit) || quantity.unit == "%" ||
               (unit.empty() && is_currency(quantity.unit));
    }
    // A bare 5 may be 5% or 500%, and a bare 900 among "1.2K" is not 900K.
    const bool is_factor = unit == "k" || unit == "K" || unit == "M" || unit == "B";
    return unit == "%" ? std::abs(quantity.value) <= 1 : !is_factor || quantity.value == 0;
}

double read_number(const Column& column, std::string_view cell) {
    const Spelling& spelling = column.spelling;
    const std::optional<Quantity> quantity =
        parse_quantity(cell, spelling.decimal_mark.value_or('.'));
    if (!quantity) {
        reject(
            "{} in column {} is not a number; if the column holds categories, list it in "
            "'categorical'",
            in_quotes(cell), in_quotes(column.name));
    }
    if (!has_unit(*quantity, spelling.unit)) {
        reject("{} in column {} is not a number {}", in_quotes(cell), in_quotes(column.name),
               spelling.unit.empty() ? "without a unit" : "in " + printable(spelling.unit));
    }
    return quantity->value;
}

double read_time(const Column& column, std::string_view cell) {
    const std::optional<DateOrder>& order = column.spelling.date_order;
    const std::optional<double> days = parse_time(cell, order.value_or(DateOrder::day_first));
    if (!days) {
        reject(R"({} in column {} is not a date or time{})", in_quotes(cell),
               in_quotes(column.name),
               order ? fmt::format(R"( with the {} first; "dates" sets the order)",
                                   order == DateOrder::day_first ? "day" : "month")
                     : "");
    }
    return *days;
}

ColumnValues read_categories(const Column& column, const ColumnCells& cells) {
    const CategoryIndex index(column.categories);
    ByCell<double> places;
    ColumnValues found{SpooledVector<double>(cells.share())};
    for (const std::string_view cell : cells) {
        if (places.size() > 2 * max_categories) {
            places = {};  // so many are unknown that to count some twice does not matter
        }
        const auto [place, is_new] = places.find_or_add(cell);
        if (is_new) {
            const std::optional<std::size_t> known = cell.empty() ? std::nullopt : index.find(cell);
            place = known ? static_cast<double>(*known) : NAN;
            if (!known && !is_placeholder(cell)) {
                found.unknown.add(in_quotes(cell));
            }
        }
        found.values.push_back(place);
    }
    return found;
}

}  // namespace

TableProfile::TableProfile(const RawTable& raw, const DataSettings& settings)
    : raw_(raw), settings_(settings) {
    for (std::size_t place = 0; place < raw.columns(); ++place) {
        const ColumnProfile& profile = profiles_.emplace_back(raw.column(place));
        if (profile.type() == ColumnType::number) {
            marks_.include(profile.marks);
        }
        orders_.include(profile.orders);
    }
}

bool TableProfile::spells_out_gaps() const {
    return std::ranges::any_of(profiles_, [](const ColumnProfile& profile) {
        return profile.type() != ColumnType::category && profile.placeholders > 0;
    });
}

Spelling TableProfile::find_spelling(std::size_t place, ColumnType type,
                                     const Spelling* trained) const {
    if (type == ColumnType::time) {
        return {.date_order = find_date_order(place, trained)};
    }
    return {.decimal_mark = find_decimal_mark(place, trained),
            .unit = trained != nullptr ? trained->unit : profile(place).unit};
}

std::optional<char> TableProfile::find_decimal_mark(std::size_t place,
                                                    const Spelling* trained) const {
    if (settings_.table.decimal_mark) {
        return settings_.table.decimal_mark;
    }
    const Votes& own = profile(place).marks;
    std::optional<char> shown;
    if (const std::optional<int> verdict = own.verdict() ? own.verdict() : marks_.verdict()) {
        shown = verdict == 0 ? '.' : ',';
    }
    if (!own.doubtful_row) {
        return shown;
    }
    // With nothing else to go by, semicolons go with decimal commas, and all else with points.
    const char usual = raw_.delimiter() == ';' ? ',' : '.';
    const std::optional<char> known = trained != nullptr ? trained->decimal_mark : std::nullopt;
    const Properties described =
        settings_.description ? settings_.description->settings : Properties{};
    const auto delimiter = described.find("delimiter");
    if (known && delimiter != described.end() &&
        delimiter->second.text() == delimiter_name(raw_.delimiter())) {
        // In a file like the training data, the other rows must not change what a cell means.
        if (shown.value_or(*known) == *known) {
            return known;
        }
    } else if (shown) {
        return shown;
    } else if (raw_.cell(*own.doubtful_row, place).find(usual) != std::string_view::npos) {
        return usual;
    }
    reject(R"({} may have decimals or thousands; set "decimal" to "point" or "comma")",
           point_at(place, *own.doubtful_row));
}

std::optional<DateOrder> TableProfile::find_date_order(std::size_t place,
                                                       const Spelling* trained) const {
    if (settings_.table.date_order) {
        return settings_.table.date_order;
    }
    if (trained != nullptr && trained->date_order) {
        return trained->date_order;
    }
    const Votes& own = profile(place).orders;
    if (const std::optional<int> verdict = own.verdict() ? own.verdict() : orders_.verdict()) {
        return verdict == 0 ? DateOrder::day_first : DateOrder::month_first;
    }
    if (own.doubtful_row) {
        reject(
            R"({} may have the day or the month first; set "dates" to "day_first" or "month_first")",
            point_at(place, *own.doubtful_row));
    }
    return std::nullopt;
}

std::string TableProfile::point_at(std::size_t place, std::int64_t row) const {
    return fmt::format("line {}: {} in column {}", raw_.line(row), in_quotes(raw_.cell(row, place)),
                       in_quotes(raw_.name(place)));
}

ColumnValues read_column(const Column& column, const ColumnCells& cells,
                         const FaultSink& on_fault) {
    if (column.type == ColumnType::category) {
        return read_categories(column, cells);
    }
    ColumnValues found{SpooledVector<double>(cells.share())};
    const auto read_cell = column.type == ColumnType::time ? read_time : read_number;
    const bool is_plain = column.type == ColumnType::number && column.spelling.unit.empty() &&
                          column.spelling.decimal_mark != ',';
    for (const std::string_view cell : cells) {
        // Nearly every cell of a large table ends here.
        std::optional<double> number = is_plain ? parse_finite(cell) : std::nullopt;
        try {
            number = number || is_placeholder(cell) ? number : read_cell(column, cell);
        } catch (const InputError& error) {
            if (on_fault) {
                on_fault(found.values.size(), error.what());
            }
        }
        found.values.push_back(number.value_or(NAN));
    }
    return found;
}

}  // namespace tidemark
