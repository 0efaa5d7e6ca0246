#include "engine/io/tokenizer/byte_level.h"

#include <algorithm>
#include <array>

#include "engine/io/tokenizer/unicode.h"

namespace tidemark::tokenizing {
namespace {

constexpr std::array<CodePoint, 256> byte_alphabet = [] {
    std::array<CodePoint, 256> characters{};
    CodePoint spare = 256;
    for (CodePoint byte = 0; byte < 256; ++byte) {
        const bool is_printable = (byte > ' ' && byte < 0x7f) || (byte > 0xa0 && byte != 0xad);
        characters.at(byte) = is_printable ? byte : spare++;
    }
    return characters;
}();

}  // namespace

std::string to_byte_level(std::string_view bytes) {
    std::string token;
    for (const unsigned char byte : bytes) {
        append_character(token, byte_alphabet.at(byte));
    }
    return token;
}

std::optional<std::string> from_byte_level(std::string_view token) {
    std::string bytes;
    for (std::size_t at = 0; at < token.size();) {
        const auto* const found = std::ranges::find(byte_alphabet, next_character(token, at));
        if (found == byte_alphabet.end()) {
            return std::nullopt;
        }
        bytes.push_back(static_cast<char>(found - byte_alphabet.begin()));
    }
    return bytes;
}

}  // namespace tidemark::tokenizing
