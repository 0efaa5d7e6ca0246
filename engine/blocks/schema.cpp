#include "engine/blocks/schema.h"

#include <cmath>

#include <fmt/core.h>

#include "engine/blocks/catalogue.h"
#include "engine/model/model_file.h"
#include "engine/model/property_text.h"
#include "engine/model/settings.h"
#include "engine/support/json.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

Json definition(std::string_view name) {
    return {{"$ref", fmt::format("#/$defs/{}", name)}};
}

Json of_type(std::string_view type) {
    return {{"type", type}};
}

Json positive_number() {
    return {{"type", "number"}, {"exclusiveMinimum", 0}};
}

Json text_like(std::string_view pattern) {
    return {{"type", "string"}, {"pattern", pattern}};
}

Json any_of(std::vector<Json> forms) {
    return {{"anyOf", std::move(forms)}};
}

Json array_of(const Json& items) {
    return {{"type", "array"}, {"items", items}};
}

Json array_of(const Json& items, int fewest, int max) {
    return {{"type", "array"}, {"items", items}, {"minItems", fewest}, {"maxItems", max}};
}

/// An object with these keys and no others.
Json record_of(const Json& properties, const std::vector<std::string_view>& required = {}) {
    return {{"type", "object"},
            {"required", required},
            {"additionalProperties", false},
            {"properties", properties}};
}

Json in_range(std::string_view type, const PropertySpec& spec) {
    const auto bound = [](double value) {
        return value == std::floor(value) && value < 0x1p63 ? Json(static_cast<std::int64_t>(value))
                                                            : Json(value);
    };
    return {{"type", type}, {"minimum", bound(spec.min)}, {"maximum", bound(spec.max)}};
}

Json values_of(const PropertySpec& spec) {
    const Json count = in_range("integer", spec);
    switch (spec.kind) {
    case PropertyKind::flag:
        return of_type("boolean");
    case PropertyKind::integer:
        return in_range("integer", spec);
    case PropertyKind::number:
        return in_range("number", spec);
    case PropertyKind::choice:
        return {{"enum", spec.choices}};
    case PropertyKind::path:
    case PropertyKind::text:
        return {{"type", "string"}, {"minLength", 1}};
    case PropertyKind::id:
        return definition("id");
    case PropertyKind::size:
        return any_of({count, text_like(R"(^(auto|in(\*0*[1-9][0-9]*)?)$)")});
    case PropertyKind::per_axis:
        return any_of({count, array_of(count, 1, 3)});
    case PropertyKind::padding:
        return any_of(
            {count, text_like("^same$"), array_of(any_of({count, array_of(count, 2, 2)}), 1, 3)});
    case PropertyKind::shape:
        return array_of(count, 1, 4);
    case PropertyKind::names: {
        const Json name = spec.choices.empty() ? of_type("string") : Json{{"enum", spec.choices}};
        return any_of({name, array_of(name)});
    }
    case PropertyKind::numbers:
        return any_of({of_type("number"), array_of(of_type("number"))});
    case PropertyKind::weights:
        return any_of({text_like("^balanced$"), array_of(positive_number())});
    case PropertyKind::bytes:
        return any_of({{{"type", "number"}, {"minimum", 1}},
                       text_like(fmt::format("^{} *[0-9.][0-9.eE+-]* *(([KkMmGgTt][Ii]?)?[Bb])? *$",
                                             spec.fallback ? "auto$|^" : ""))});
    }
    return {};
}

Json properties_of(const PropertySpecs& specs) {
    Json properties = Json::object();
    for (const PropertySpec& spec : specs) {
        Json& property = properties[std::string(spec.name)] = {{"description", spec.help}};
        property.update(values_of(spec));
        if (spec.fallback) {
            property["default"] = to_json_value(*spec.fallback);
        }
    }
    return properties;
}

Json schema_of(const Block& block) {
    Json properties{{"id", definition("id")},
                    {"type", {{"const", block.type}}},
                    {"label", of_type("string")},
                    {"from", array_of(definition("id"))},
                    {"position", array_of(of_type("number"), 2, 2)}};
    Json own = properties_of(block.properties);
    if (own.contains("position")) {
        properties["place"] = properties["position"];
        own["position"] = {{"anyOf", {own["position"], properties["position"]}}};
    }
    properties.update(own);
    std::vector<std::string_view> required{"id", "type"};
    for (const PropertySpec& spec : block.properties) {
        if (spec.initial) {
            required.push_back(spec.name);
        }
    }
    for (const std::string_view list : block.lists) {
        properties[std::string(list)] = array_of(definition("node"));
        properties[result_key(list)] = definition("id");
    }
    if (!block.lists.empty()) {
        required.push_back(block.lists.front());
    }
    Json schema{{"description", block.help}};
    schema.update(record_of(properties, required));
    return schema;
}

Json if_type_is(std::string_view type, const Json& then) {
    return {{"if", {{"properties", {{"type", {{"const", type}}}}}}}, {"then", then}};
}

/// A condition for each type, rather than a choice among them, lets a validator name the property
/// at fault.
Json node_schema() {
    Json types = Json::array();
    Json rules = Json::array();
    for (const Block& block : catalogue()) {
        types.push_back(block.type);
        rules.push_back(if_type_is(block.type, definition(fmt::format("{}_block", block.type))));
    }
    return {{"type", "object"},
            {"required", Json::array({"id", "type"})},
            {"properties", {{"type", {{"enum", types}}}}},
            {"allOf", rules}};
}

/// What a node of a frozen file must meet besides: numbers in place of all that is lazy.
Json resolved_node_schema() {
    Json properties = Json::object();
    for (const Block& block : catalogue()) {
        for (const PropertySpec& spec : block.properties) {
            if (spec.kind == PropertyKind::size || spec.kind == PropertyKind::padding ||
                spec.kind == PropertyKind::weights) {
                properties[std::string(spec.name)] = {{"not", of_type("string")}};
            }
        }
        for (const std::string_view list : block.lists) {
            properties[std::string(list)] = array_of(definition("resolved_node"));
        }
    }
    Json schema = if_type_is("input", {{"required", Json::array({"shape"})}});
    schema["properties"] = properties;
    return schema;
}

Json frozen_schema() {
    const Json shape = array_of({{"type", "integer"}, {"minimum", 1}});
    const Json block =
        record_of({{"id", of_type("string")},
                   {"inputs", array_of(shape)},
                   {"output", shape},
                   {"weights", {{"type", "object"}, {"additionalProperties", shape}}}},
                  {"id", "inputs", "output"});
    const Json normalization =
        record_of({{"mean", array_of(of_type("number"))}, {"std", array_of(positive_number())}},
                  {"mean", "std"});
    const Json column = record_of({{"name", of_type("string")},
                                   {"type", {{"enum", {"number", "category", "time"}}}},
                                   {"decimal", {{"enum", Json::array({"point", "comma"})}}},
                                   {"unit", of_type("string")},
                                   {"dates", {{"enum", Json::array({"day_first", "month_first"})}}},
                                   {"categories", array_of(of_type("string"))},
                                   {"fill", of_type("number")}},
                                  {"name"});
    Json description{{"data", record_of(properties_of(data_section().specs))},
                     {"input", shape},
                     {"normalization", any_of({of_type("null"), normalization})},
                     {"target_normalization", normalization},
                     {"target_column", column},
                     {"target_columns", array_of(column)},
                     {"classes", array_of(of_type("string"))},
                     {"columns", array_of(column)},
                     {"vocabulary", of_type("integer")},
                     {"levels", of_type("integer")}};
    description["others"] = {{"type", "object"}, {"additionalProperties", of_type("object")}};
    description["blocks"] = array_of(block);
    return record_of(description, {"blocks"});
}

/// Objects and arrays are broken over lines only as far as that makes the file easy to diff.
std::string laid_out(const Json& value, int depth) {
    constexpr std::size_t longest_unbroken = 100;
    constexpr int deepest_broken = 3;
    std::string text = one_line(value);
    if (!value.is_structured() || text.size() <= longest_unbroken || depth > deepest_broken) {
        return text;
    }
    const std::string line_break = fmt::format("\n{:{}}", "", 2 * depth);
    const std::string items = joined(value.items(), "," + line_break + "  ", [&](const auto& item) {
        return (value.is_object() ? one_line(item.key()) + ": " : "") +
               laid_out(item.value(), depth + 1);
    });
    return fmt::format("{0}{1}  {2}{1}{3}", text.front(), line_break, items, text.back());
}

}  // namespace

std::string model_schema() {
    Json properties{{"format", {{"const", model_format_name}}},
                    {"version", {{"const", model_format_version}}},
                    {"name", of_type("string")},
                    {"nodes", array_of(definition("node"))}};
    Json definitions{{"id", text_like("^[A-Za-z0-9_-]+$")},
                     {"node", node_schema()},
                     {"resolved_node", resolved_node_schema()},
                     {"frozen", frozen_schema()}};
    for (const Section* section : all_sections()) {
        properties[std::string(section->name)] = definition(section->name);
        definitions[std::string(section->name)] = record_of(properties_of(section->specs));
    }
    properties["weights"] = of_type("string");
    properties["renamed"] = {{"type", "object"}, {"additionalProperties", of_type("string")}};
    properties["frozen"] = definition("frozen");
    for (const Block& block : catalogue()) {
        definitions[fmt::format("{}_block", block.type)] = schema_of(block);
    }

    Json schema{
        {"$schema", "https://json-schema.org/draft/2020-12/schema"},
        {"title", "Tidemark model"},
        {"$comment", "`tidemark schema` writes this file from the declarations in the source."}};
    schema.update(record_of(properties, {"format", "version", "nodes"}));
    schema["dependentSchemas"]["frozen"]["properties"]["nodes"] =
        array_of(definition("resolved_node"));
    schema["$defs"] = definitions;
    return laid_out(schema, 0) + "\n";
}

}  // namespace tidemark
