#pragma once

#include <optional>
#include <string>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "engine/model/property.h"

namespace tidemark {

/// Values become (x - mean) / deviation, by channel. Both are empty for none.
struct Normalization {
    std::vector<double> mean;
    std::vector<double> deviation;

    bool operator==(const Normalization&) const = default;
};

enum class ColumnType {
    number,
    category,
    /// Read as days since 1970.
    time,
};

enum class DateOrder { day_first, month_first };

/// How a column writes its values. What its cells never showed is left empty.
struct Spelling {
    /// '.' or ','.
    std::optional<char> decimal_mark;
    /// What stands beside each number: "kg", "%".
    std::string unit;
    std::optional<DateOrder> date_order;

    bool operator==(const Spelling&) const = default;
};

/// A table's column that the model reads or predicts.
struct Column {
    std::string name;
    ColumnType type = ColumnType::number;
    /// Each is an input of its own, 1 or 0.
    std::vector<std::string> categories;
    /// What stands in for a missing number or time.
    double fill = 0;
    Spelling spelling;

    bool operator==(const Column&) const = default;
};

/// Ids pass through floats, which hold no larger integers.
constexpr std::int64_t max_vocabulary = std::int64_t{1} << 24U;

/// How data becomes a model's input and targets. Training infers it once. It then travels with the
/// run, its weights and its exports, and is applied to all other data.
struct DataDescription {
    /// Keys of the `data` section as they held in training, whether stated or inferred.
    Properties settings;
    /// Of one sample. Empty where it is not on record.
    Shape input;
    Normalization normalization;
    /// The network is trained on standardised targets, and its outputs are scaled back.
    Normalization target_normalization;
    /// Empty unless the targets are classes.
    std::vector<std::string> classes;
    /// These two are empty unless the data is a table.
    std::vector<Column> columns;
    std::vector<Column> target_columns;
    /// For tokens, how many different ids there may be; else 0.
    std::int64_t vocabulary = 0;
    /// For a flow on integer pixels, how many values each has; else 0.
    std::int64_t levels = 0;

    /// All the above is of a model's first input and first output. Each further one has an entry
    /// here, with its id as the `block`.
    std::vector<DataDescription> others;
    std::string block;

    /// That block's entry, or else this.
    const DataDescription& of(std::string_view id) const;

    bool operator==(const DataDescription&) const = default;
};

/// As the setting `target` has them: one name, or a list.
PropertyValue target_names(const std::vector<Column>& columns);

/// As the members of a JSON object.
nlohmann::ordered_json describe_as_json(const DataDescription& description);
/// Throws an InputError, or the JSON library's exception, if it is damaged.
DataDescription parse_description(const nlohmann::ordered_json& json);

}  // namespace tidemark
