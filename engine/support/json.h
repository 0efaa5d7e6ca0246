#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json.hpp>

#include "engine/support/error.h"

namespace tidemark {

using Json = nlohmann::ordered_json;

/// Throws an InputError for bad syntax, for a key that an object has twice, and for absurd nesting.
Json parse_json(std::string_view text);

/// The library's `get` would cut off fractions and wrap around. These throw an InputError instead.
std::int64_t count_from(const Json& value);
std::vector<std::int64_t> counts_from(const Json& list);

/// The library's message, less its "[json.exception...]".
std::string without_error_number(const Json::exception& error);

/// What `read` makes of the parsed text. A missing key or a wrong type is an InputError too.
template <class Read>
auto read_json(std::string_view text, const Read& read) {
    try {
        return read(parse_json(text));
    } catch (const Json::exception& error) {
        reject("is damaged: {}", without_error_number(error));
    }
}

/// The value on one line, with a space after each comma and colon.
std::string one_line(const Json& value);

}  // namespace tidemark
