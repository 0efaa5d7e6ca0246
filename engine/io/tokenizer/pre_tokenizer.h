#pragma once

#include <functional>

#include "engine/support/json.h"

namespace tidemark::tokenizing {

using WordSink = std::function<void(std::string_view)>;
/// Cuts a text that is not empty into words, which are not either. No token spans two.
using PreTokenizer = std::function<void(std::string_view text, const WordSink&)>;

/// From tokenizer.json's `pre_tokenizer`, which may be null.
PreTokenizer read_pre_tokenizer(const Json& json);

}  // namespace tidemark::tokenizing
