#pragma once

#include <bitset>
#include <functional>

#include "engine/io/tokenizer/vocabulary.h"

namespace tidemark::tokenizing {

struct AddedToken {
    std::string content;
    TokenId id = 0;
    bool is_special = false;
    /// Whether it is looked for in the normalised text, and not in the raw one.
    bool is_normalized = false;
    bool is_single_word = false;
    /// Whether it takes in the white space on that side.
    bool strips_left = false;
    bool strips_right = false;
};

/// From tokenizer.json's `added_tokens`.
std::vector<AddedToken> read_added_tokens(const Json& list, const Vocabulary& vocabulary);

/// Finds added tokens in a text: the leftmost, and of those the longest.
class AddedTokenFinder {
public:
    void add(std::string_view spelling, const AddedToken& token);

    /// Hands over the tokens, and the stretches between them that are not empty.
    void split(std::string_view text, const std::function<void(std::string_view)>& take_text,
               const std::function<void(TokenId)>& take_token) const;

private:
    /// The token that the text starts with, or null; and its length there.
    std::pair<const AddedToken*, std::size_t> longest_at(std::string_view text) const;

    /// A trie: from a node times 256 plus a byte, to the next node. The root is 0.
    std::unordered_map<std::size_t, std::size_t> edges_;
    std::unordered_map<std::size_t, AddedToken> ends_;
    std::bitset<256> first_bytes_;
};

}  // namespace tidemark::tokenizing
