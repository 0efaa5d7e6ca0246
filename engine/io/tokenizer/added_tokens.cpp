#include "engine/io/tokenizer/added_tokens.h"

#include <algorithm>

#include "engine/io/tokenizer/unicode.h"
#include "engine/support/text.h"

namespace tidemark::tokenizing {
namespace {

bool touches_a_word(std::string_view text, std::size_t begin, std::size_t end) {
    return (begin > 0 && is_word_character(previous_character(text, begin))) ||
           (end < text.size() && is_word_character(next_character(text, end)));
}

}  // namespace

// `tokenizers` numbers them itself, whatever ids the file gives.
std::vector<AddedToken> read_added_tokens(const Json& list, const Vocabulary& vocabulary) {
    std::vector<AddedToken> tokens;
    std::unordered_map<std::string, std::size_t> places;
    auto next = static_cast<TokenId>(vocabulary.ids().size());
    for (const Json& entry : list) {
        const bool is_special = entry.value("special", false);
        AddedToken token{.content = entry.at("content").get<std::string>(),
                         .is_special = is_special,
                         .is_normalized = entry.value("normalized", !is_special),
                         .is_single_word = entry.value("single_word", false),
                         .strips_left = entry.value("lstrip", false),
                         .strips_right = entry.value("rstrip", false)};
        if (token.content.empty()) {
            continue;
        }
        if (const auto [place, is_new] = places.emplace(token.content, tokens.size()); is_new) {
            token.id = vocabulary.find(token.content).value_or(next);
            next = std::max(next, token.id + 1);
            tokens.push_back(std::move(token));
        } else {
            token.id = tokens[place->second].id;
            tokens[place->second] = std::move(token);
        }
    }
    return tokens;
}

void AddedTokenFinder::add(std::string_view spelling, const AddedToken& token) {
    if (constexpr std::size_t longest = 1024; spelling.size() > longest) {
        reject("the added token {} is over the limit of {} bytes", in_quotes(spelling), longest);
    }
    if (spelling.empty()) {
        return;
    }
    std::size_t node = 0;
    for (const unsigned char byte : spelling) {
        node = edges_.emplace(node * 256 + byte, edges_.size() + 1).first->second;
    }
    ends_.emplace(node, token);
    first_bytes_.set(static_cast<unsigned char>(spelling.front()));
}

std::pair<const AddedToken*, std::size_t> AddedTokenFinder::longest_at(
    std::string_view text) const {
    std::pair<const AddedToken*, std::size_t> best{nullptr, 0};
    if (!first_bytes_[static_cast<unsigned char>(text.front())]) {
        return best;
    }
    for (std::size_t node = 0, length = 0; length < text.size();) {
        const auto edge = edges_.find(node * 256 + static_cast<unsigned char>(text[length++]));
        if (edge == edges_.end()) {
            break;
        }
        node = edge->second;
        if (const auto end = ends_.find(node); end != ends_.end()) {
            best = {&end->second, length};
        }
    }
    return best;
}

void AddedTokenFinder::split(std::string_view text,
                             const std::function<void(std::string_view)>& take_text,
                             const std::function<void(TokenId)>& take_token) const {
    std::size_t done = 0;
    for (std::size_t at = 0; at < text.size();) {
        const auto [token, length] = longest_at(text.substr(at));
        const std::size_t begin = std::exchange(at, at + std::max<std::size_t>(length, 1));
        if (token == nullptr || (token->is_single_word && touches_a_word(text, begin, at))) {
            continue;
        }
        std::string_view before = text.substr(done, std::max(begin, done) - done);
        before = token->strips_left ? without_trailing_space(before) : before;
        if (!before.empty()) {
            take_text(before);
        }
        take_token(token->id);
        done = token->strips_right
                   ? text.size() - without_leading_space(text.substr(std::max(at, done))).size()
                   : at;
    }
    if (done < text.size()) {
        take_text(text.substr(done));
    }
}

}  // namespace tidemark::tokenizing
