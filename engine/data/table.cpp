#include "engine/data/table.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <numeric>

#include "engine/data/cell_number.h"
#include "engine/data/hold_out.h"
#include "engine/data/sheet.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

/// Turns a sheet's rows into samples.
class Table {
public:
    Table(const DataSettings& settings, bool needs_targets)
        : sheet_(settings.path, settings.table.decimal_mark) {
        const std::vector<SheetColumn>& all = sheet_.columns();
        for (std::size_t place = 0; place < all.size(); ++place) {
            places_by_name_.try_emplace(all[place].name, place);
        }
        if (sheet_.totals_line() > 0) {
            notes_.push_back(
                fmt::format("Line {} is left out, as a row of totals.", sheet_.totals_line()));
        }
        if (needs_targets) {
            choose_target(settings);
        }
        if (!settings.description) {
            choose_inputs(settings);
        }
        for (const Column& column : settings.description.value_or(DataDescription{}).columns) {
            inputs_.push_back(column);
            places_.push_back(place_of(column.name));
            note_new_categories(column, all[places_.back()]);
        }
        if (inputs_.empty()) {
            reject("has no column to learn from; it was read as {}", sheet_.description());
        }
        for (std::size_t input = 0; input < inputs_.size(); ++input) {
            if (inputs_[input].categories.empty()) {
                check_unambiguous(all[places_[input]]);
            }
        }
        const std::set inputs(places_.begin(), places_.end());
        const auto naming = std::ranges::find_if(all, [&](const SheetColumn& column) {
            const std::size_t place = &column - all.data();
            return place != target_ && !inputs.contains(place) && column.filled > 0 &&
                   (is_index(column) || is_identifying(column));
        });
        naming_ =
            naming == all.end() ? std::nullopt : std::optional<std::size_t>(naming - all.begin());
    }

    std::int64_t rows() const { return sheet_.rows(); }
    bool has_classes() const { return !classes_.empty(); }

    /// All but the samples.
    Source outline() const {
        Source source{.format = sheet_.description(),
                      .classes = classes_,
                      .is_in_memory = true,
                      .columns = inputs_,
                      .notes = notes_};
        if (target_) {
            source.labelling = has_classes() ? Labelling::numbers : Labelling::values;
        }
        return source;
    }

    std::string name(std::int64_t row) const {
        const std::string line = fmt::format("line {}", sheet_.line(row));
        const std::string own =
            naming_ ? unless_faulty([&] { return sheet_.cells(row)[naming_.value_or(0)]; },
                                    std::string())
                    : "";
        return own.empty() ? line : fmt::format("{} ({})", own, line);
    }

    float label(std::int64_t row) const {
        return unless_faulty([&] { return target_in(sheet_.cells(row)); }, -1.0f);
    }

    Sample read(std::int64_t row) const {
        const std::vector<std::string> cells = sheet_.cells(row);
        std::vector<float> values;
        for (std::size_t input = 0; input < inputs_.size(); ++input) {
            const Column& column = inputs_[input];
            const std::string& cell = cells[places_[input]];
            for (const std::string& category : column.categories) {
                values.push_back(cell == category ? 1 : 0);
            }
            if (column.categories.empty()) {
                values.push_back(is_missing_cell(cell)
                                     ? static_cast<float>(column.fill)
                                     : static_cast<float>(number_in(cells, places_[input])));
            }
        }
        Shape shape{std::ssize(values)};
        Tensor input(std::move(shape), std::move(values));
        return {std::move(input), target_ ? Tensor({}, {target_in(cells)}) : Tensor()};
    }

    /// Has each column's mean over these rows stand in for its missing numbers.
    void measure_fills(const std::vector<std::int64_t>& rows) {
        std::vector<double> sums(inputs_.size());
        std::vector<double> counts(inputs_.size());
        for (const std::int64_t row : rows) {
            const auto cells =
                unless_faulty([&] { return sheet_.cells(row); }, std::vector<std::string>());
            for (std::size_t input = 0; !cells.empty() && input < inputs_.size(); ++input) {
                const auto number = parse_cell_number(
                    cells[places_[input]], sheet_.columns()[places_[input]].decimal_mark);
                sums[input] += number.value_or(0);
                counts[input] += number ? 1 : 0;
            }
        }
        for (std::size_t input = 0; input < inputs_.size(); ++input) {
            inputs_[input].fill =
                inputs_[input].categories.empty() ? sums[input] / std::max(counts[input], 1.0) : 0;
        }
    }

    void note_missing_cells() {
        for (std::size_t input = 0; input < inputs_.size(); ++input) {
            const Column& column = inputs_[input];
            if (const std::int64_t missing = rows() - sheet_.columns()[places_[input]].filled;
                missing > 0) {
                notes_.push_back(fmt::format(
                    "Column '{}' lacks {}, taken as {}.", column.name, counted(missing, "value"),
                    column.categories.empty()
                        ? fmt::format("{:.6g}, its mean in training", column.fill)
                        : "no category"));
            }
        }
    }

private:
    /// For what must not fail on a bad row, which is reported when it is read as a sample.
    template <class Work, class Result>
    static Result unless_faulty(const Work& work, Result fallback) {
        try {
            return work();
        } catch (const InputError&) {
            return fallback;
        }
    }

    static void check_unambiguous(const SheetColumn& column) {
        if (!column.ambiguity.empty()) {
            throw InputError(column.ambiguity);
        }
    }

    /// As pandas, R and databases number rows.
    bool is_index(const SheetColumn& column) const {
        const bool lacks_name = !column.is_named && sheet_.columns().back().is_named;
        return &column == sheet_.columns().data() && is_unique(column) &&
               (lacks_name || lower_case(column.name) == "id" || column.name == "Unnamed: 0");
    }

    static bool is_unique(const SheetColumn& column) {
        return std::ssize(column.distinct) == column.filled ||
               column.distinct.size() > SheetColumn::most_distinct;
    }

    /// Text that hardly repeats, such as names or dates, says nothing of other rows.
    static bool is_identifying(const SheetColumn& column) {
        const std::int64_t distinct = std::ssize(column.distinct);
        return !column.is_numeric() && distinct > 4 &&
               (is_unique(column) || (distinct > 20 && 2 * distinct > column.filled));
    }

    std::size_t place_of(const std::string& name) const {
        if (const auto exact = places_by_name_.find(name); exact != places_by_name_.end()) {
            return exact->second;
        }
        const std::vector<SheetColumn>& all = sheet_.columns();
        const auto found = std::ranges::find(all, lower_case(name), [](const SheetColumn& column) {
            return lower_case(column.name);
        });
        if (found == all.end()) {
            std::vector<std::string_view> names(all.size());
            std::ranges::transform(all, names.begin(), &SheetColumn::name);
            reject("{} It was read as {}", unknown_name("column", name, names),
                   sheet_.description());
        }
        return found - all.begin();
    }

    std::set<std::size_t> places_of(const std::vector<std::string>& names) const {
        std::set<std::size_t> places;
        for (const std::string& name : names) {
            places.insert(place_of(name));
        }
        return places;
    }

    void choose_target(const DataSettings& settings) {
        const std::vector<SheetColumn>& all = sheet_.columns();
        std::size_t place = settings.target.empty() ? all.size() - 1 : place_of(settings.target);
        if (settings.target.empty()) {
            while (place > 0 && !all[place].is_named && all[place].filled == 0) {
                --place;
            }
            notes_.push_back(fmt::format(
                "The target is the last column, '{}'; 'target' names another.", all[place].name));
        }
        target_ = place;
        const SheetColumn& column = all[place];
        target_is_numeric_ =
            column.is_numeric() && !places_of(settings.table.categorical).contains(place);
        if (target_is_numeric_) {
            check_unambiguous(column);
        }
        if (target_is_numeric_ && !(settings.head.targets == Targets::classes)) {
            return;
        }
        if (column.distinct.size() > SheetColumn::most_distinct) {
            reject(
                "column '{}' has over {} different values, too many for classes; use the loss mse, "
                "or another target",
                column.name, SheetColumn::most_distinct);
        }
        classes_ = target_is_numeric_ ? whole_numbers_in(column)
                                      : std::vector(column.distinct.begin(), column.distinct.end());
    }

    /// In order of size, spelled plainly. Empty if there is a fraction among them.
    static std::vector<std::string> whole_numbers_in(const SheetColumn& column) {
        std::set<double> numbers;
        for (const std::string& cell : column.distinct) {
            if (const auto number = parse_cell_number(cell, column.decimal_mark)) {
                numbers.insert(*number);
            }
        }
        std::vector<std::string> names;
        for (const double number : numbers) {
            if (number != std::round(number)) {
                return {};
            }
            names.push_back(fmt::format("{}", number));
        }
        return names;
    }

    void choose_inputs(const DataSettings& settings) {
        const std::set<std::size_t> ignored = places_of(settings.table.ignored);
        const std::set<std::size_t> categorical = places_of(settings.table.categorical);
        for (std::size_t place = 0; place < sheet_.columns().size(); ++place) {
            const SheetColumn& column = sheet_.columns()[place];
            const bool is_target = place == target_ || (!target_ && column.name == settings.target);
            if (is_target || ignored.contains(place) || (column.filled == 0 && !column.is_named)) {
                continue;
            }
            const bool is_forced = categorical.contains(place);
            if (is_forced && column.distinct.size() > SheetColumn::most_distinct) {
                reject("column '{}' has over {} different values, too many for categories",
                       column.name, SheetColumn::most_distinct);
            }
            if (column.filled == 0 ||
                (!is_forced && (is_index(column) || is_identifying(column)))) {
                notes_.push_back(fmt::format("Column '{}' is left out, as {}.", column.name,
                                             column.filled == 0
                                                 ? "it is empty"
                                                 : "its values hardly repeat and are no quantity"));
                continue;
            }
            Column& input = inputs_.emplace_back(Column{column.name});
            places_.push_back(place);
            if (is_forced || !column.is_numeric()) {
                input.type = ColumnType::category;
                input.categories.assign(column.distinct.begin(), column.distinct.end());
                notes_.push_back(fmt::format("Column '{}' holds categories, and gives {}.",
                                             column.name,
                                             counted(std::ssize(input.categories), "input")));
            }
        }
    }

    void note_new_categories(const Column& known, const SheetColumn& column) {
        for (const std::string& cell :
             known.categories.empty() ? std::set<std::string>{} : column.distinct) {
            if (std::ranges::count(known.categories, cell) == 0) {
                notes_.push_back(
                    fmt::format("Column '{}' holds values that the model has not seen, such as "
                                "'{}', taken as no category.",
                                known.name, cell));
                return;
            }
        }
    }

    double number_in(const std::vector<std::string>& cells, std::size_t place) const {
        const SheetColumn& column = sheet_.columns()[place];
        const std::optional<double> number = parse_cell_number(cells[place], column.decimal_mark);
        if (!number) {
            reject(
                "'{:.80}' in column '{}' is not a number; if the column holds categories, list it "
                "in 'categorical'",
                cells[place], column.name);
        }
        return *number;
    }

    float target_in(const std::vector<std::string>& cells) const {
        const std::size_t place = target_.value_or(0);
        if (is_missing_cell(cells[place])) {
            reject("has no value for the target, '{}'", sheet_.columns()[place].name);
        }
        if (!has_classes()) {
            return static_cast<float>(number_in(cells, place));
        }
        const std::string name =
            target_is_numeric_ ? fmt::format("{}", number_in(cells, place)) : cells[place];
        return static_cast<float>(std::ranges::find(classes_, name) - classes_.begin());
    }

    Sheet sheet_;
    std::map<std::string, std::size_t> places_by_name_;
    std::vector<Column> inputs_;
    /// Of each input's column in the sheet.
    std::vector<std::size_t> places_;
    std::optional<std::size_t> target_;
    bool target_is_numeric_ = false;
    std::vector<std::string> classes_;
    /// A column that tells the rows apart.
    std::optional<std::size_t> naming_;
    std::vector<std::string> notes_;
};

}  // namespace

Source read_table(const DataSettings& settings, bool needs_targets) {
    const auto table = std::make_shared<Table>(settings, needs_targets);
    Source split;
    Samples& all = split.splits[Split::training];
    all.count = table->rows();
    all.read = [table](std::int64_t row, const Shape&) { return table->read(row); };
    all.name = [table](std::int64_t row) { return table->name(row); };
    if (table->has_classes()) {
        all.label = [table](std::int64_t row) { return table->label(row); };
    }

    // The split is made here, because what stands in for missing numbers must not see beyond it.
    const std::vector<std::int64_t> training = hold_out(split, settings.validation, settings.seed);
    if (!settings.description) {
        table->measure_fills(training);
    }
    table->note_missing_cells();
    Source source = table->outline();
    source.splits = std::move(split.splits);
    source.notes.insert(source.notes.end(), split.notes.begin(), split.notes.end());
    return source;
}

}  // namespace tidemark
