#pragma once

#include <functional>

#include "engine/support/json.h"

namespace tidemark::jinja {

/// Gives the text for an object of variables. Its time and memory are bounded.
using Template = std::function<std::string(const Json& variables)>;

/// The part of Jinja that chat templates use: `if`, `for`, `set` and expressions. Both this and
/// the result throw an InputError that names anything else.
Template parse_template(std::string_view source);

}  // namespace tidemark::jinja
