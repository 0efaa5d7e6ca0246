#include "engine/data/sources/table/table.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <memory>

#include "engine/data/sources/table/categories.h"
#include "engine/data/sources/table/footer.h"
#include "engine/data/sources/table/row_store.h"
#include "engine/data/sources/table/table_schema.h"
#include "engine/io/csv/cell_number.h"
#include "engine/support/error.h"
#include "engine/support/random.h"
#include "engine/support/text.h"
#include "engine/support/text_list.h"

namespace tidemark {

namespace {

constexpr std::size_t max_shown_columns = 12;

/// Those that survive being saved as float32 or by a spreadsheet. Large numbers, such as times in
/// seconds, differ in later ones.
std::uint64_t significant_bits(double value) {
    if (std::isnan(value)) {
        return 1;
    }
    return std::abs(value) < 0x1p24 ? std::bit_cast<std::uint32_t>(static_cast<float>(value) + 0.0f)
                                    : (std::bit_cast<std::uint64_t>(value) + 0x800) >> 12U;
}

/// Tells rows apart by their inputs' values, however those are spelled.
class RowHashes {
public:
    RowHashes(std::int64_t rows, Bytes share) : sums_(share, rows) {}

    void add(std::size_t input, const Column& column, const SpooledVector<double>& values,
             const ColumnCells& cells) {
        std::int64_t row = 0;
        const auto include = [&](std::uint64_t value) {
            const Sums sums = sums_[row];
            sums_.set(row++, {sums.unordered + scrambled(value),
                              sums.ordered + scrambled(scrambled(value) + input)});
        };
        if (column.type != ColumnType::category) {
            values.for_each([&](double value) { include(significant_bits(value)); });
            return;
        }
        std::vector<std::uint64_t> known;
        known.reserve(column.categories.size());
        for (const std::string& name : column.categories) {
            known.push_back(hash_of(category_key(name)));
        }
        for (const std::string_view cell : cells) {
            if (const double place = values[row]; !std::isnan(place)) {
                include(known[static_cast<std::size_t>(place)]);
            } else {
                include(is_placeholder(cell) ? 0 : hash_of(category_key(cell)));
            }
        }
    }

    /// The upper half, which decides the split, does not depend on the columns' order.
    SampleId operator[](std::int64_t row) const {
        const Sums sums = sums_[row];
        return (sums.unordered << 32U) | (sums.ordered >> 32U);
    }

private:
    struct Sums {
        std::uint64_t unordered = 0;
        std::uint64_t ordered = 0;
    };

    SpooledVector<Sums> sums_;
};

/// A sheet's rows as samples, without its text.
struct Table {
    Table(const RawTable& raw, TableSchema layout, Bytes share)
        : schema(std::move(layout)),
          values(raw.rows(), schema.inputs.size() + schema.targets.size(), share),
          ids(share),
          subjects(share),
          lines(share),
          numbers(raw.numbers()),
          faults(share, raw.rows()),
          hashes(raw.rows(), share) {
        for (std::int64_t row = 0; row < raw.rows(); ++row) {
            lines.push_back(raw.line(row));
            if (const std::string fault = raw.width_fault(row); !fault.empty()) {
                faults.fill_in(row, fault);
            }
        }
        std::map<std::size_t, std::size_t> inputs_by_place;
        for (const TableSchema::Placed& input : schema.inputs) {
            inputs_by_place.emplace(input.place, inputs_by_place.size());
            category_counts.push_back(std::ssize(input.column.categories));
            width += std::max<std::size_t>(input.column.categories.size(), 1);
        }
        for (std::size_t place = 0; place < raw.columns(); ++place) {
            const auto target =
                std::ranges::find(schema.targets, place, &TableSchema::Placed::place);
            if (const auto input = inputs_by_place.find(place); input != inputs_by_place.end()) {
                read_input(input->second, raw.column(place));
            } else if (target != schema.targets.end()) {
                read_target(target - schema.targets.begin(), raw.column(place));
            }
        }
        values.finish();
        read_names(raw);
    }

    void read_names(const RawTable& raw) {
        if (schema.id) {
            for (const std::string_view cell : raw.column(*schema.id)) {
                ids.push_back(cell);
            }
        }
        // An index without a heading starts again where tables were joined.
        if (schema.group || (schema.id && raw.is_named(*schema.id))) {
            for (const std::string_view cell :
                 raw.column(schema.group.value_or(schema.id.value_or(0)))) {
                subjects.push_back(is_placeholder(cell) ? 0 : hash_of(category_key(cell)));
            }
        }
    }

    void read_input(std::size_t input, const ColumnCells& cells) {
        const Column& column = schema.inputs[input].column;
        const ColumnValues found =
            read_column(column, cells, std::bind_front(&TextList::fill_in, &faults));
        std::int64_t gaps = 0;
        found.values.for_each([&](double value) { gaps += std::isnan(value) ? 1 : 0; });
        if (!found.unknown.empty()) {
            schema.notes.push_back(fmt::format(
                "Column {} holds values that the model has not seen, taken as no category: {}.",
                in_quotes(column.name), found.unknown.text()));
        } else if (gaps > 0) {
            gaps_by_column.push_back(
                fmt::format("{} in {}", format_count(gaps), in_quotes(column.name)));
        }
        hashes.add(input, column, found.values, cells);
        values.write_column(input, found.values);
    }

    void read_target(std::size_t target, const ColumnCells& cells) {
        const Column& column = schema.targets[target].column;
        SpooledVector<double> found =
            read_column(column, cells, std::bind_front(&TextList::fill_in, &faults)).values;
        const bool are_numbered = column.type != ColumnType::category && !column.categories.empty();
        const CategoryIndex classes(are_numbered ? column.categories : std::vector<std::string>{});
        std::int64_t row = 0;
        for (const std::string_view cell : cells) {
            if (const double value = found[row]; std::isnan(value)) {
                const bool may_be_class = column.type == ColumnType::category && !cell.empty();
                faults.fill_in(
                    row, fmt::format("has no value for the target, {}{}{}", in_quotes(column.name),
                                     cell.empty() ? "" : ", but " + in_quotes(cell),
                                     may_be_class
                                         ? "; if that is a class, list the column in 'categorical'"
                                         : ""));
            } else if (are_numbered) {
                found.set(row, static_cast<double>(
                                   classes.find(fmt::format("{}", value + 0.0)).value_or(0)));
            }
            ++row;
        }
        values.write_column(schema.inputs.size() + target, found);
    }

    Sample read(std::int64_t row) const {
        if (const std::string fault = faults.has_text() ? faults[row] : ""; !fault.empty()) {
            throw InputError(fault);
        }
        std::vector<double> input(width);
        auto next = input.begin();
        const std::vector<double> stored = values.row(row);
        auto value = stored.begin();
        for (const std::ptrdiff_t categories : category_counts) {
            if (categories == 0) {
                *next = *value;
            } else if (!std::isnan(*value)) {
                next[static_cast<std::ptrdiff_t>(*value)] = 1;
            }
            next += std::max<std::ptrdiff_t>(categories, 1);
            ++value;
        }
        Sample sample{Tensor({std::ssize(input)}, {input.begin(), input.end()})};
        sample.exact_input = std::move(input);
        sample.exact_target.assign(value, stored.end());
        if (const std::int64_t targets = std::ssize(schema.targets); targets > 0) {
            sample.target = Tensor(targets == 1 ? Shape{} : Shape{targets}, {value, stored.end()});
        }
        if (width == 0) {  // so that a sample can be told from others
            sample.input = Tensor({1}, {static_cast<float>(row)});
            sample.exact_input.clear();
        }
        return sample;
    }

    TableSchema schema;
    /// A row's inputs and then its targets, with a category as its number.
    RowStore values;
    std::vector<std::ptrdiff_t> category_counts;
    TextList ids;
    SpooledVector<SampleId> subjects;
    Indices lines;
    Indices numbers;
    /// For each row, why it cannot be read.
    TextList faults;
    RowHashes hashes;
    /// Of a sample.
    std::size_t width = 0;
    std::vector<std::string> gaps_by_column;
};

std::string describe_column(const Column& column) {
    const Spelling& spelling = column.spelling;
    std::vector<std::string> details;
    if (column.type == ColumnType::category) {
        details.push_back(format_count(std::ssize(column.categories)));
    }
    if (!spelling.unit.empty()) {
        details.push_back("in " + spelling.unit);
    }
    if (spelling.decimal_mark == ',') {
        details.emplace_back("decimal comma");
    }
    if (spelling.date_order) {
        details.emplace_back(spelling.date_order == DateOrder::day_first ? "day first"
                                                                         : "month first");
    }
    return in_quotes(column.name) + (details.empty() ? "" : " (" + joined(details, ", ") + ")");
}

std::vector<std::string> describe_columns(const Table& table) {
    std::vector<std::string> notes;
    for (const auto& [type, title] : {std::pair{ColumnType::number, "Numbers"},
                                      {ColumnType::time, "Times, as days"},
                                      {ColumnType::category, "Categories, an input for each"}}) {
        std::vector<std::string> columns;
        for (const TableSchema::Placed& input : table.schema.inputs) {
            if (input.column.type == type) {
                columns.push_back(describe_column(input.column));
            }
        }
        if (!columns.empty()) {
            notes.push_back(
                fmt::format("{}: {}.", title, joined_at_most(columns, max_shown_columns, ", ")));
        }
    }
    if (!table.schema.targets.empty()) {
        notes.push_back(fmt::format("Target: {}.", joined(table.schema.targets, ", ",
                                                          [](const TableSchema::Placed& target) {
                                                              return describe_column(target.column);
                                                          })));
    }
    if (!table.gaps_by_column.empty()) {
        notes.push_back(
            fmt::format("Gaps are taken as the training split's mean, or as no category: {}.",
                        joined_at_most(table.gaps_by_column, max_shown_columns, ", ")));
    }
    return notes;
}

/// Whether the weights' inputs suit the table: the same columns, and most of each one's categories.
bool suits(const TableSchema& former, const TableSchema& own) {
    std::map<std::size_t, const Column*> known;
    for (const TableSchema::Placed& input : former.inputs) {
        known[input.place] = &input.column;
    }
    const auto is_known = [&](const TableSchema::Placed& input) {
        const auto found = known.find(input.place);
        if (found == known.end() || found->second->type != input.column.type) {
            return false;
        }
        const CategoryIndex index(found->second->categories);
        const std::vector<std::string>& names = input.column.categories;
        return 2 * std::ranges::count_if(
                       names,
                       [&](const std::string& name) { return index.find(name).has_value(); }) >=
               std::ssize(names);
    };
    return known.size() == own.inputs.size() && std::ranges::all_of(own.inputs, is_known);
}

/// How the weights to be fine-tuned saw these rows, if the sheet has their columns.
std::optional<TableSchema> former_schema(const RawTable& raw, const TableProfile& profile,
                                         const DataSettings& settings,
                                         const DataDescription& description) {
    try {
        return match_schema(raw, profile, settings, description, false);
    } catch (const InputError&) {
        return std::nullopt;
    }
}

Samples samples_of(const std::shared_ptr<const Table>& table, std::optional<RowHashes> former) {
    Samples samples{.count = std::ssize(table->lines)};
    samples.read = [table](std::int64_t row, const Shape&) { return table->read(row); };
    samples.name = [table](std::int64_t row) {
        const std::string line = fmt::format("line {}", table->lines[row]);
        return table->ids.empty() || table->ids[row].empty()
                   ? line
                   : fmt::format("{} ({})", table->ids[row], line);
    };
    samples.row = [table](std::int64_t row) {
        return RowName{table->numbers[row], table->ids.empty() ? "" : table->ids[row]};
    };
    const auto earlier = former ? std::make_shared<const RowHashes>(std::move(*former)) : nullptr;
    samples.identity = [table, earlier](std::int64_t row) {
        const SampleId id = table->hashes[row];
        return Identity{id, id, earlier ? (*earlier)[row] : id,
                        table->subjects.empty() ? 0 : table->subjects[row]};
    };
    if (const auto& targets = table->schema.targets;
        targets.size() == 1 && !targets.front().column.categories.empty()) {
        samples.label = [table](std::int64_t row) {
            const double label = table->values.row(row).back();
            return std::isnan(label) ? -1 : static_cast<float>(label);
        };
    }
    return samples;
}

}  // namespace

std::vector<std::string> drop_footer(RawTable& raw, std::optional<std::int64_t> stated) {
    if (stated && *stated >= raw.rows()) {
        reject(R"("footer" is {}, which leaves no row)", *stated);
    }
    const std::int64_t count = stated ? *stated : count_footer_rows(raw);
    std::vector<std::string> notes;
    for (std::int64_t row = raw.rows() - count; row < raw.rows(); ++row) {
        notes.push_back(
            fmt::format("Line {}, {}, is left out, as totals or a remark; 'footer' sets how many "
                        "such rows there are.",
                        raw.line(row), in_quotes(joined(*raw.cells(row), " "))));
    }
    raw.drop_last_rows(count);
    return notes;
}

Source read_columns(const RawTable& raw, const DataSettings& settings, bool needs_targets) {
    const TableProfile profile(raw, settings);
    const DataDescription described = settings.description.value_or(DataDescription{});
    const bool is_described =
        !described.columns.empty() || (!described.target_columns.empty() &&
                                       (!settings.column.empty() || settings.is_target_alone()));
    TableSchema schema = is_described && !settings.is_fine_tuning
                             ? match_schema(raw, profile, settings, described, needs_targets)
                             : infer_schema(raw, profile, settings, needs_targets);
    std::optional<RowHashes> former_hashes;
    if (const auto former = !described.columns.empty() && settings.is_fine_tuning
                                ? former_schema(raw, profile, settings, described)
                                : std::nullopt) {
        if (suits(*former, schema)) {
            schema.inputs = former->inputs;
        } else {
            former_hashes = Table(raw, *former, settings.memory_share()).hashes;
        }
    }
    const auto table =
        std::make_shared<const Table>(raw, std::move(schema), settings.memory_share());

    Source source{.format = raw.description(), .is_in_memory = true};
    source.splits[Split::training] = samples_of(table, std::move(former_hashes));
    if (raw.delimiter() != '\0') {
        source.settings["delimiter"] = std::string(delimiter_name(raw.delimiter()));
    }
    std::ranges::transform(table->schema.inputs, std::back_inserter(source.columns),
                           &TableSchema::Placed::column);
    std::ranges::transform(table->schema.targets, std::back_inserter(source.target_columns),
                           &TableSchema::Placed::column);
    if (source.target_columns.size() == 1) {
        source.classes = std::exchange(source.target_columns.front().categories, {});
    }
    if (!source.target_columns.empty()) {
        source.labelling = source.classes.empty() ? Labelling::values : Labelling::numbers;
        source.settings["target"] = target_names(source.target_columns);
    }
    if (const auto& id = table->schema.id) {
        source.settings["id"] = raw.name(*id);
    }
    for (const auto& notes : {describe_columns(*table), table->schema.notes}) {
        source.notes.insert(source.notes.end(), notes.begin(), notes.end());
    }
    return source;
}

}  // namespace tidemark
