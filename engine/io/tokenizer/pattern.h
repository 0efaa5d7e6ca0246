#pragma once

#include <functional>

#include "engine/io/tokenizer/unicode.h"
#include "engine/support/json.h"

namespace tidemark::tokenizing {

using MatchSink = std::function<void(std::size_t begin, std::size_t end)>;
/// Hands over its matches in a text, in order. Threads may share it.
using Pattern = std::function<void(std::string_view text, const MatchSink&)>;

/// Each character that passes the test is a match of its own.
Pattern character_pattern(std::function<bool(CodePoint)> test);

/// A match throws an InputError if it takes far more than linear time.
Pattern regex_pattern(const std::string& expression);

/// From {"String": ...} or {"Regex": ...}.
Pattern read_pattern(const Json& json);

}  // namespace tidemark::tokenizing
