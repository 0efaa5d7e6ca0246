#pragma once

#include <string>
#include <string_view>

// Characters as the `tokenizers` library sees them. Its parts carry tables of several versions of
// Unicode, and a model has learnt the ids that those give.

namespace tidemark::tokenizing {

/// Negative for bytes that are no UTF-8.
using CodePoint = int;

/// These move `at` past the character.
CodePoint next_character(std::string_view text, std::size_t& at);
CodePoint previous_character(std::string_view text, std::size_t& at);
void append_character(std::string& text, CodePoint character);

/// What `change(character, result)` appends for each character.
template <class Change>
std::string map_characters(std::string_view text, const Change& change) {
    std::string result;
    result.reserve(text.size());
    for (std::size_t at = 0; at < text.size();) {
        change(next_character(text, at), result);
    }
    return result;
}

bool is_utf8(std::string_view text);
/// With replacement characters for what is no UTF-8.
std::string repaired_utf8(std::string_view bytes);
/// Without a last character that more bytes could complete.
std::string_view whole_characters(std::string_view bytes);

bool is_white_space(CodePoint character);
bool is_word_character(CodePoint character);
bool is_number(CodePoint character);
/// With all of ASCII's symbols, as BERT has it.
bool is_punctuation(CodePoint character);
bool is_control(CodePoint character);
bool is_nonspacing_mark(CodePoint character);
bool is_mark(CodePoint character);
bool is_chinese(CodePoint character);

std::string_view without_leading_space(std::string_view text);
std::string_view without_trailing_space(std::string_view text);

/// An older character of the same category and length, for one that ICU is too old to know.
CodePoint stand_in_for(CodePoint character);

/// Character by character, so a final sigma is not told from another.
std::string lowered(std::string_view text);

enum class Equivalence { canonical, compatible };
/// NFD or NFKD.
std::string decomposed(std::string_view text, Equivalence equivalence);
/// NFC or NFKC.
std::string composed(std::string_view text, Equivalence equivalence);

}  // namespace tidemark::tokenizing
