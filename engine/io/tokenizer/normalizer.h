#pragma once

#include <functional>

#include "engine/support/json.h"

namespace tidemark::tokenizing {

using Normalizer = std::function<std::string(std::string_view)>;

/// From tokenizer.json's `normalizer`, which may be null.
Normalizer read_normalizer(const Json& json);

}  // namespace tidemark::tokenizing
