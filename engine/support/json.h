#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json.hpp>

namespace tidemark {

using Json = nlohmann::ordered_json;

/// Throws an InputError for bad syntax, for a key that an object has twice, and for absurd nesting.
Json parse_json(std::string_view text);

/// The library's `get` would cut off fractions and wrap around. These throw an InputError instead.
std::int64_t count_from(const Json& value);
std::vector<std::int64_t> counts_from(const Json& list);

/// The library's message, less its "[json.exception...]".
std::string without_error_number(const Json::exception& error);

/// The value on one line, with a space after each comma and colon.
std::string one_line(const Json& value);

}  // namespace tidemark
