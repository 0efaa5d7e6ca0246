#include "engine/model/data_description.h"

#include <algorithm>
#include <array>

#include "engine/model/property_text.h"
#include "engine/model/settings.h"
#include "engine/support/error.h"
#include "engine/support/json.h"
#include "engine/support/text.h"

namespace tidemark {
namespace {

constexpr std::array<std::string_view, 3> column_types{"number", "category", "time"};
constexpr std::array<std::string_view, 2> date_orders{"day_first", "month_first"};
constexpr std::array<std::string_view, 2> decimal_marks{"point", "comma"};

template <class Enum>
Enum named_in(std::span<const std::string_view> names, const Json& object, const char* key) {
    const auto name = object.at(key).get<std::string>();
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) {
        throw InputError(unknown_name(key, name, {names.begin(), names.end()}));
    }
    return static_cast<Enum>(found - names.begin());
}

Json normalization_as_json(const Normalization& normalization) {
    return normalization.mean.empty()
               ? Json()
               : Json{{"mean", normalization.mean}, {"std", normalization.deviation}};
}

Normalization parse_normalization(const Json& json) {
    if (json.is_null()) {
        return {};
    }
    Normalization normalization;
    json.at("mean").get_to(normalization.mean);
    json.at("std").get_to(normalization.deviation);
    if (normalization.mean.size() != normalization.deviation.size() ||
        std::ranges::any_of(normalization.deviation, [](double value) { return value <= 0; })) {
        reject("a normalisation needs a positive std for each mean");
    }
    return normalization;
}

Json column_as_json(const Column& column) {
    Json json{{"name", column.name},
              {"type", column_types.at(static_cast<std::size_t>(column.type))}};
    if (column.type == ColumnType::category) {
        json["categories"] = column.categories;
    } else {
        json["fill"] = column.fill;
    }
    const Spelling& spelling = column.spelling;
    if (spelling.decimal_mark) {
        json["decimal"] = decimal_marks.at(spelling.decimal_mark == ',' ? 1 : 0);
    }
    if (!spelling.unit.empty()) {
        json["unit"] = spelling.unit;
    }
    if (spelling.date_order) {
        json["dates"] = date_orders.at(static_cast<std::size_t>(*spelling.date_order));
    }
    return json;
}

Column parse_column(const Json& json) {
    Column column{.name = json.at("name").get<std::string>(),
                  .categories = json.value("categories", std::vector<std::string>{}),
                  .fill = json.value("fill", 0.0),
                  .spelling = Spelling{.unit = json.value("unit", "")}};
    if (json.contains("type")) {
        column.type = named_in<ColumnType>(column_types, json, "type");
    } else if (!column.categories.empty()) {
        column.type = ColumnType::category;
    }
    if (json.contains("decimal")) {
        column.spelling.decimal_mark =
            named_in<int>(decimal_marks, json, "decimal") == 1 ? ',' : '.';
    }
    if (json.contains("dates")) {
        column.spelling.date_order = named_in<DateOrder>(date_orders, json, "dates");
    }
    return column;
}

}  // namespace

const DataDescription& DataDescription::of(std::string_view id) const {
    const auto found = std::ranges::find(others, id, &DataDescription::block);
    return found == others.end() ? *this : *found;
}

PropertyValue target_names(const std::vector<Column>& columns) {
    PropertyValue::List names;
    for (const Column& column : columns) {
        names.emplace_back(column.name);
    }
    return names.size() == 1 ? names.front() : PropertyValue(names);
}

Json describe_as_json(const DataDescription& description) {
    Json json = Json::object();
    for (const auto& [name, value] : description.settings) {
        json["data"][name] = to_json_value(value);
    }
    if (!description.input.empty()) {
        json["input"] = description.input;
    }
    json["normalization"] = normalization_as_json(description.normalization);
    if (!description.target_normalization.mean.empty()) {
        json["target_normalization"] = normalization_as_json(description.target_normalization);
    }
    json["classes"] = description.classes;
    for (const Column& column : description.columns) {
        json["columns"].push_back(column_as_json(column));
    }
    for (const Column& column : description.target_columns) {
        if (description.target_columns.size() == 1) {
            json["target_column"] = column_as_json(column);
        } else {
            json["target_columns"].push_back(column_as_json(column));
        }
    }
    if (description.vocabulary > 0) {
        json["vocabulary"] = description.vocabulary;
    }
    if (description.levels > 0) {
        json["levels"] = description.levels;
    }
    for (const DataDescription& other : description.others) {
        json["others"][other.block] = describe_as_json(other);
    }
    return json;
}

DataDescription parse_description(const Json& json) {
    DataDescription description;
    description.settings = parse_section(json.value("data", Json::object()), data_section());
    description.input = counts_from(json.value("input", Json::array()));
    description.normalization = parse_normalization(json.value("normalization", Json()));
    description.target_normalization =
        parse_normalization(json.value("target_normalization", Json()));
    json.value("classes", Json::array()).get_to(description.classes);
    for (const Json& column : json.value("columns", Json::array())) {
        description.columns.push_back(parse_column(column));
    }
    if (json.contains("target_column")) {
        description.target_columns.push_back(parse_column(json.at("target_column")));
    }
    for (const Json& column : json.value("target_columns", Json::array())) {
        description.target_columns.push_back(parse_column(column));
    }
    description.vocabulary = json.value("vocabulary", std::int64_t{0});
    description.levels = json.value("levels", std::int64_t{0});
    if (description.vocabulary < 0 || description.vocabulary > max_vocabulary ||
        description.levels < 0) {
        reject("its 'vocabulary' or its 'levels' are out of range");
    }
    const Json others = json.value("others", Json::object());
    for (const auto& [block, other] : others.items()) {
        description.others.emplace_back(parse_description(other)).block = block;
    }
    return description;
}

}  // namespace tidemark
