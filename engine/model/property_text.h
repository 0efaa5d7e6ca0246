#pragma once

#include <string>
#include <string_view>

#include <nlohmann/json_fwd.hpp>

#include "engine/model/property.h"

namespace tidemark {

nlohmann::ordered_json to_json_value(const PropertyValue& value);

/// Throws an InputError for an object or a null, which no property takes.
PropertyValue from_json_value(const nlohmann::ordered_json& json);

/// As it stands in a model file.
std::string to_json_text(const PropertyValue& value);

/// As a person would type it: text without quotes, a list without its outer brackets.
std::string to_text(const PropertyValue& value);

/// That, or the words for its absence.
std::string shown_text(const PropertyView& properties, const PropertySpec& spec);

/// Reads what a person typed for a property. What makes no sense comes back as text, for
/// find_fault() to describe.
PropertyValue from_text(const PropertySpec& spec, std::string_view text);

}  // namespace tidemark
