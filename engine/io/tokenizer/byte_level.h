#pragma once

#include <optional>
#include <string>
#include <string_view>

// GPT-2's alphabet, which has a printable character for each byte.

namespace tidemark::tokenizing {

std::string to_byte_level(std::string_view bytes);

/// Empty if a character is not of the alphabet.
std::optional<std::string> from_byte_level(std::string_view token);

}  // namespace tidemark::tokenizing
