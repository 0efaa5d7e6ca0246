#include "engine/model/property_text.h"

#include <cmath>
#include <iomanip>
#include <sstream>
#include <utility>

#include "engine/support/error.h"
#include "engine/support/json.h"
#include "engine/support/text.h"

namespace tidemark {
namespace {

/// Scripts write 64.0 and 1e3 for whole numbers, and JSON itself does not tell them apart.
PropertyValue from_number(double number) {
    if (std::trunc(number) == number && std::abs(number) < 0x1p53) {
        return static_cast<std::int64_t>(number);
    }
    return number;
}

/// Turns "3x3", "3 3" and "(3, 3)" into JSON's "[3,3]".
std::string as_json_list(std::string_view text) {
    std::string json = "[";
    bool separated = false;
    for (const char letter : text) {
        if (std::string_view(" ,xX\u00d7").find(letter) != std::string_view::npos) {
            separated = true;
        } else if (letter == ']' || letter == ')') {
            json += ']';
        } else {
            json += separated && json.back() != '[' ? "," : "";
            json += letter == '(' ? '[' : letter;
            separated = false;
        }
    }
    return json + "]";
}

/// Commas part the names, so one that holds a comma stands in quotes.
PropertyValue names_from_text(std::string_view text) {
    PropertyValue::List names;
    std::istringstream stream{std::string(text)};
    while ((stream >> std::ws).good()) {
        std::string name;
        std::string rest;
        if (stream.peek() == '"') {
            stream >> std::quoted(name);
        }
        std::getline(stream, rest, ',');
        if (name += trimmed(rest); !name.empty()) {
            names.emplace_back(name);
        }
    }
    return names.size() == 1 ? names.front() : names;
}

std::string item_text(const PropertyValue& item) {
    const bool is_plain = item.is<std::string>() && item.text().find(',') == std::string::npos &&
                          !item.text().starts_with('"');
    return is_plain ? item.text() : to_json_text(item);
}

PropertyValue list_from_text(const PropertySpec& spec, std::string_view text) {
    try {
        const PropertyValue list = from_json_value(parse_json(as_json_list(text)));
        const bool lone = list.list().size() == 1;
        const bool bracketed = lone && list.list().front().is<PropertyValue::List>();
        return bracketed || (lone && spec.kind != PropertyKind::shape) ? list.list().front() : list;
    } catch (const InputError&) {
        return lower_case(text);
    }
}

}  // namespace

Json to_json_value(const PropertyValue& value) {
    if (value.is<bool>()) {
        return value.flag();
    }
    if (value.is<std::int64_t>()) {
        return value.integer();
    }
    if (value.is<double>()) {
        return value.number();
    }
    if (value.is<std::string>()) {
        return value.text();
    }
    Json items = Json::array();
    for (const PropertyValue& item : value.list()) {
        items.push_back(to_json_value(item));
    }
    return items;
}

PropertyValue from_json_value(const Json& json) {
    if (json.is_boolean()) {
        return json.get<bool>();
    }
    if (json.is_number_unsigned() && !std::in_range<std::int64_t>(json.get<std::uint64_t>())) {
        return json.get<double>();
    }
    if (json.is_number()) {
        return json.is_number_integer() ? json.get<std::int64_t>()
                                        : from_number(json.get<double>());
    }
    if (json.is_string()) {
        return json.get<std::string>();
    }
    if (!json.is_array()) {
        reject("must be a number, text, true, false or a list of those");
    }
    PropertyValue::List items;
    for (const Json& item : json) {
        items.push_back(from_json_value(item));
    }
    return items;
}

std::string to_json_text(const PropertyValue& value) {
    return one_line(to_json_value(value));
}

std::string to_text(const PropertyValue& value) {
    if (value.is<std::string>()) {
        return value.text();
    }
    // A lone pair keeps both its brackets, or it would read as two axes.
    const bool bare = value.is<PropertyValue::List>() &&
                      (value.list().size() != 1 || !value.list().front().is<PropertyValue::List>());
    return bare ? joined(value.list(), ", ", item_text) : to_json_text(value);
}

std::string shown_text(const PropertyView& properties, const PropertySpec& spec) {
    const PropertyValue* value = properties.find(spec.name);
    return value == nullptr ? std::string(spec.absent) : to_text(*value);
}

PropertyValue from_text(const PropertySpec& spec, std::string_view text) {
    text = trimmed(text);
    switch (spec.kind) {
    case PropertyKind::text:
    case PropertyKind::path:
    case PropertyKind::id:
    case PropertyKind::choice:
    case PropertyKind::bytes:
        return std::string(text);
    case PropertyKind::flag:
        return text == "true" || text == "false" ? PropertyValue(text == "true")
                                                 : std::string(text);
    case PropertyKind::names:
        return names_from_text(text);
    case PropertyKind::numbers:
    case PropertyKind::weights:
    case PropertyKind::per_axis:
    case PropertyKind::padding:
    case PropertyKind::shape:
        return list_from_text(spec, text);
    default:
        const std::optional<double> number = parse_finite(text);
        return number ? from_number(*number) : lower_case(text);
    }
}

}  // namespace tidemark
