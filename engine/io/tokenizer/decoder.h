#pragma once

#include <functional>

#include "engine/support/json.h"

namespace tidemark::tokenizing {

/// The bytes that a token adds to a text.
using Decoder = std::function<std::string(const std::string& token, bool is_first)>;

/// From tokenizer.json's `decoder`, which may be null.
Decoder read_decoder(const Json& json);

}  // namespace tidemark::tokenizing
