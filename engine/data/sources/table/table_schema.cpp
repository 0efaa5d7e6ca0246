#include "engine/data/sources/table/table_schema.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "engine/data/sources/table/categories.h"
#include "engine/data/sources/table/row_names.h"
#include "engine/io/csv/cell_number.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

constexpr std::size_t max_listed = 12;

/// Gives the sheet's columns their roles and types.
class SchemaBuilder {
public:
    SchemaBuilder(const RawTable& raw, const TableProfile& profile, const DataSettings& settings)
        : raw_(raw), profile_(profile), settings_(settings) {}

    TableSchema infer(bool needs_targets) && {
        ignored_ = places_of(settings_.table.ignored);
        categorical_ = places_of(settings_.table.categorical);
        numeric_ = places_of(settings_.table.numeric);
        if (!settings_.table.id.empty()) {
            schema_.id = raw_.place_of(settings_.table.id);
            ignored_.insert(*schema_.id);
        }
        find_group(needs_targets);
        const std::vector<std::size_t> targets = find_targets({}, needs_targets);
        for (std::size_t place = 0; place < raw_.columns(); ++place) {
            const auto target = std::ranges::find(targets, place);
            if (target != targets.end() && needs_targets) {
                schema_.targets[target - targets.begin()] = {infer_target(place), place};
            } else if (target == targets.end() && has_inputs() &&
                       (place != schema_.group || categorical_.contains(place) ||
                        numeric_.contains(place))) {
                infer_input(place);
            }
        }
        if (schema_.inputs.empty() && has_inputs()) {
            reject("has no column to learn from; it was read as {}. {}", raw_.description(),
                   joined(schema_.notes, " "));
        }
        return std::move(schema_);
    }

    TableSchema match(const DataDescription& description, bool needs_targets) && {
        std::map<std::size_t, std::size_t> inputs_by_place;
        for (const Column& column : description.columns) {
            const std::size_t place = raw_.place_of(column.name);
            if (!inputs_by_place.try_emplace(place, schema_.inputs.size()).second) {
                reject("has no column {}, only {}", in_quotes(column.name),
                       in_quotes(raw_.name(place)));
            }
            schema_.inputs.push_back({column, place});
        }
        for (const std::string& name : settings_.table.categorical) {
            categorical_.insert(raw_.find(name).value_or(raw_.columns()));
        }
        schema_.id = raw_.find(settings_.table.id);
        find_group(needs_targets && settings_.may_rescale);
        const std::vector<std::size_t> targets = find_targets(inputs_by_place, needs_targets);
        std::vector<std::string> unused;
        for (std::size_t place = 0; place < raw_.columns(); ++place) {
            const auto target = std::ranges::find(targets, place);
            if (const auto input = inputs_by_place.find(place); input != inputs_by_place.end()) {
                respell(schema_.inputs[input->second].column, place);
            } else if (target != targets.end() && needs_targets) {
                schema_.targets[target - targets.begin()] = {match_target(description, place),
                                                             place};
            } else if (target == targets.end() && !is_blank(place) && !is_another_fields(place)) {
                schema_.id = !schema_.id && may_name_rows(place) ? place : schema_.id;
                unused.push_back(in_quotes(raw_.name(place)));
            }
        }
        if (!unused.empty()) {
            note("No inputs of the model: {}.", joined_at_most(unused, max_listed, ", "));
        }
        return std::move(schema_);
    }

private:
    template <class... Args>
    void note(fmt::format_string<Args...> text, Args&&... args) {
        schema_.notes.push_back(fmt::format(text, std::forward<Args>(args)...));
    }

    /// False where the input is the text or the images of one column, or where there is none.
    bool has_inputs() const { return settings_.column.empty() && !settings_.is_target_alone(); }

    bool is_another_fields(std::size_t place) const {
        return !has_inputs() || std::ranges::count(settings_.table.taken, raw_.name(place)) > 0;
    }

    std::set<std::size_t> places_of(const std::vector<std::string>& names) const {
        std::set<std::size_t> places;
        for (const std::string& name : names) {
            places.insert(raw_.place_of(name));
        }
        return places;
    }

    /// As a delimiter at the end of each line leaves one.
    bool is_blank(std::size_t place) const {
        return !raw_.is_named(place) && profile_.profile(place).filled() == 0;
    }

    /// Empty for a column that a spreadsheet's or a data frame's index has left without one.
    std::string heading(std::size_t place) const {
        return place == 0 && raw_.has_header() && !raw_.is_named(0) ? "" : raw_.name(place);
    }

    void find_group(bool is_required) {
        schema_.group = is_required && !settings_.group.empty()
                            ? within("'group'", [&] { return raw_.place_of(settings_.group); })
                            : raw_.find(settings_.group);
    }

    /// Their places. If they are needed, the schema gets room for them.
    std::vector<std::size_t> find_targets(const std::map<std::size_t, std::size_t>& inputs,
                                          bool are_needed) {
        std::vector<std::size_t> places;
        for (const std::string& name : settings_.targets) {
            const std::size_t place =
                are_needed ? within("the target", [&] { return raw_.place_of(name); })
                           : raw_.find(name).value_or(raw_.columns());
            if (are_needed && inputs.contains(place)) {
                reject("the target, {}, is one of the model's inputs", in_quotes(name));
            }
            if (are_needed && std::ranges::count(places, place) > 0) {
                reject("'target' names {} twice", in_quotes(name));
            }
            places.push_back(place);
        }
        if (are_needed) {
            places = places.empty() ? choose_targets(inputs) : places;
            schema_.targets.resize(places.size());
        }
        return places;
    }

    std::vector<std::size_t> choose_targets(const std::map<std::size_t, std::size_t>& inputs) {
        std::vector<std::size_t> candidates;
        for (std::size_t place = 0; place < raw_.columns(); ++place) {
            if (!is_blank(place) && !inputs.contains(place) && !ignored_.contains(place) &&
                place != schema_.group) {
                candidates.push_back(place);
            }
        }
        if (candidates.empty()) {
            reject("has no column that could be the target");
        }
        const DataDescription known = settings_.description.value_or(DataDescription{});
        std::vector<std::size_t> former;
        former.reserve(known.target_columns.size());
        for (const Column& column : known.target_columns) {
            former.push_back(raw_.find(column.name).value_or(raw_.columns()));
        }
        const bool is_known = !former.empty() && std::ranges::count(former, raw_.columns()) == 0;
        const std::vector places = is_known ? former : std::vector{candidates.back()};
        note("The target is {}, {}; 'target' names another.",
             is_known ? "that of the weights" : "the last column",
             joined(places, ", ", [&](std::size_t place) { return in_quotes(raw_.name(place)); }));
        return places;
    }

    Column measured_column(std::size_t place, ColumnType type) const {
        return {.name = raw_.name(place),
                .type = type,
                .spelling = profile_.find_spelling(place, type, nullptr)};
    }

    ColumnType type_of(std::size_t place) const {
        if (categorical_.contains(place) || numeric_.contains(place)) {
            return categorical_.contains(place) ? ColumnType::category : ColumnType::number;
        }
        return profile_.profile(place).type();
    }

    /// Without the placeholders that stand for gaps. `is_name` may claim one.
    template <class IsName>
    CellCounts count_categories(std::size_t place, const IsName& is_name) const {
        const CellCounts all = count_cells(raw_.column(place));
        const bool are_words = profile_.profile(place).type() == ColumnType::category;
        CellCounts counts{.distinct = all.distinct, .rows = all.rows};
        for (const auto& [cell, count] : all.listed) {
            if (!is_placeholder(cell) ||
                (are_words && (categorical_.contains(place) || is_name(cell, count, all)))) {
                counts.listed.find_or_add(cell).first = count;
            } else {
                --counts.distinct;
                counts.rows -= count;
            }
        }
        return counts;
    }

    Column category_column(std::size_t place, const CellCounts& counts, std::string_view remedy) {
        const std::string name = in_quotes(raw_.name(place));
        if (std::cmp_greater(counts.distinct, max_categories)) {
            reject("column {} has {} different values, over the limit of {}; {}", name,
                   format_count(counts.distinct), format_count(max_categories), remedy);
        }
        Categories found = find_categories(counts, categorical_.contains(place));
        if (!found.merged.empty()) {
            note(
                "Column {} is read with {}; listed in 'categorical', it keeps such spellings "
                "apart.",
                name, joined_at_most(found.merged, 5, ", "));
        }
        for (const std::string& category : found.names) {
            if (is_placeholder(category)) {
                note("In column {}, {} is a name, not a gap; an empty cell is one.", name,
                     in_quotes(category));
            }
        }
        return {.name = raw_.name(place),
                .type = ColumnType::category,
                .categories = std::move(found.names)};
    }

    void leave_out(std::size_t place, std::string_view why, std::string_view setting) {
        schema_.id = schema_.id.value_or(place);
        note("Column {} is left out, as {}; '{}' takes it in.", in_quotes(raw_.name(place)), why,
             setting);
    }

    void infer_input(std::size_t place) {
        if (is_another_fields(place)) {
            return;
        }
        if (ignored_.contains(place) || is_blank(place)) {
            schema_.id = !schema_.id && may_name_rows(place) ? place : schema_.id;
        } else if (profile_.profile(place).filled() == 0) {
            note("Column {} is left out, as it is empty.", in_quotes(raw_.name(place)));
        } else if (type_of(place) == ColumnType::category) {
            infer_categories(place);
        } else {
            infer_measure(place);
        }
    }

    void infer_categories(std::size_t place) {
        const bool has_gaps = profile_.profile(place).empty > 0;
        const CellCounts counts = count_categories(
            place, [&](std::string_view cell, std::int64_t, const CellCounts& all) {
                // Where gaps are left empty, this must be something else.
                return is_like_its_peers(cell, all) || (has_gaps && cell == "NA");
            });
        if (!categorical_.contains(place) && are_names(counts, heading(place))) {
            leave_out(place,
                      fmt::format("its text, such as {}, hardly repeats",
                                  in_quotes(std::ranges::min_element(counts.listed)->first)),
                      "categorical");
        } else {
            schema_.inputs.push_back(
                {category_column(place, counts, "list it in 'ignore'"), place});
        }
    }

    void infer_measure(std::size_t place) {
        const Column column = measured_column(place, type_of(place));
        if (column.type == ColumnType::number && column.spelling.unit.empty() &&
            !numeric_.contains(place) &&
            (is_called_id(heading(place)) || may_be_serial(raw_.column(place)))) {
            const SpooledVector<double> values = read_column(column, raw_.column(place)).values;
            const bool is_serial = raw_.columns() > 2 && are_serial_numbers(values, heading(place));
            // A quantity may well be predicted from a counter, as from a time.
            if (are_stated_ids(values, heading(place)) ||
                (is_serial && settings_.head.targets != Targets::values)) {
                leave_out(place, "its numbers are ids", "numeric");
                return;
            }
            if (is_serial) {
                note("Column {} may be a counter or an id, and is an input; 'id' leaves it out.",
                     in_quotes(column.name));
            }
        }
        schema_.inputs.push_back({column, place});
    }

    bool may_name_rows(std::size_t place) const {
        const ColumnProfile& profile = profile_.profile(place);
        return profile.filled() > 0 &&
               (is_called_id(heading(place)) ||
                (profile.type() == ColumnType::category &&
                 are_names(count_cells(raw_.column(place)), heading(place))));
    }

    Column one_of_several_targets(std::size_t place) {
        if (settings_.head.targets == Targets::classes) {
            reject(
                "has {} target columns, but cross_entropy picks one class; use mse or l1 for "
                "numbers, or binary_cross_entropy for labels",
                schema_.targets.size());
        }
        if (type_of(place) != ColumnType::category) {
            return measured_column(place, type_of(place));
        }
        Column column = text_classes(place, {});
        if (column.categories.size() != 2) {
            reject("each of several targets must hold numbers or two categories, but {} has {}",
                   in_quotes(column.name), joined_at_most(column.categories, 5, ", "));
        }
        note("In the target {}, {} is 0 and {} is 1.", in_quotes(column.name),
             in_quotes(column.categories[0]), in_quotes(column.categories[1]));
        return column;
    }

    Column infer_target(std::size_t place) {
        if (schema_.targets.size() > 1) {
            return one_of_several_targets(place);
        }
        const bool has_units = !profile_.profile(place).unit.empty();
        const bool wants_classes = settings_.head.targets == Targets::classes;
        if (const ColumnType type = type_of(place);
            type == ColumnType::category || (wants_classes && has_units)) {
            return text_classes(place, settings_.classes);
        }
        const Column column = measured_column(place, type_of(place));
        return wants_classes ? whole_classes(column, raw_.column(place)) : column;
    }

    Column text_classes(std::size_t place, const std::vector<std::string>& known) {
        const CategoryIndex index(known);
        const CellCounts counts = count_categories(
            place, [&](std::string_view cell, std::int64_t count, const CellCounts& all) {
                if (!known.empty()) {
                    return index.find(cell).has_value();
                }
                // Few people leave a tenth of their labels out, and spell out no other gap.
                const bool is_usual = (cell == "NA" || cell == "-") && 10 * count >= raw_.rows() &&
                                      !profile_.spells_out_gaps();
                return is_usual || is_like_its_peers(cell, all);
            });
        if (settings_.head.targets == Targets::values && counts.distinct > 20 && known.empty() &&
            !categorical_.contains(place)) {
            reject(
                "the loss needs numbers, but the target, {}, holds text such as {}; for classes, "
                "use cross_entropy or list it in 'categorical'",
                in_quotes(raw_.name(place)),
                in_quotes(std::ranges::max_element(counts.listed)->first));
        }
        Column column = category_column(place, counts, "use the loss mse, or another target");
        std::set<std::string> names;
        for (const std::string& name : column.categories) {
            const std::optional<std::size_t> found = index.find(name);
            names.insert(found ? known[*found] : name);
        }
        column.categories.assign(names.begin(), names.end());
        return column;
    }

    /// In order of size, spelled plainly. With a fraction among them, they stay numbers.
    static Column whole_classes(Column column, const ColumnCells& cells) {
        std::set<double> numbers;
        for (const double value : read_column(column, cells).values) {
            if (std::isnan(value)) {
                continue;
            }
            if (value != std::round(value)) {
                return column;
            }
            if (numbers.size() <= max_categories) {
                numbers.insert(value + 0.0);
            }
        }
        if (numbers.size() > max_categories) {
            reject(
                "column {} has over {} different values, too many for classes; use the loss mse, "
                "or "
                "another target",
                in_quotes(column.name), format_count(max_categories));
        }
        for (const double number : numbers) {
            column.categories.push_back(fmt::format("{}", number));
        }
        return column;
    }

    void respell(Column& column, std::size_t place) const {
        if (column.type != ColumnType::category) {
            column.spelling = profile_.find_spelling(place, column.type, &column.spelling);
        }
    }

    Column match_target(const DataDescription& description, std::size_t place) {
        const std::vector<Column>& known = description.target_columns;
        const auto trained =
            std::ranges::find(known, std::optional(place),
                              [&](const Column& column) { return raw_.find(column.name); });
        if (trained == known.end() || known.size() != schema_.targets.size()) {
            return infer_target(place);
        }
        if (!description.classes.empty()) {
            return trained->type == ColumnType::category ||
                           profile_.profile(place).type() == ColumnType::category
                       ? text_classes(place, description.classes)
                       : whole_classes(measured_column(place, trained->type), raw_.column(place));
        }
        Column column = *trained;
        respell(column, place);
        return column;
    }

    const RawTable& raw_;
    const TableProfile& profile_;
    const DataSettings& settings_;
    std::set<std::size_t> ignored_;
    std::set<std::size_t> categorical_;
    std::set<std::size_t> numeric_;
    TableSchema schema_;
};

}  // namespace

TableSchema infer_schema(const RawTable& raw, const TableProfile& profile,
                         const DataSettings& settings, bool needs_targets) {
    return SchemaBuilder(raw, profile, settings).infer(needs_targets);
}

TableSchema match_schema(const RawTable& raw, const TableProfile& profile,
                         const DataSettings& settings, const DataDescription& description,
                         bool needs_targets) {
    return SchemaBuilder(raw, profile, settings).match(description, needs_targets);
}

}  // namespace tidemark
