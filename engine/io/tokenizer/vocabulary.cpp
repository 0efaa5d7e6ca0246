#include "engine/io/tokenizer/vocabulary.h"

#include "engine/support/text.h"

namespace tidemark::tokenizing {

TokenId read_token_id(const Json& json) {
    constexpr std::int64_t most = 1 << 22;
    const std::int64_t id = count_from(json);
    if (id >= most) {
        reject("the id {} is over the limit of {}", id, format_count(most - 1));
    }
    return static_cast<TokenId>(id);
}

std::string text_or(const Json& model, const char* key, std::string_view absent) {
    const Json value = model.value(key, Json());
    return value.is_null() ? std::string(absent) : value.get<std::string>();
}

Vocabulary::Vocabulary(const Json& json) {
    if (!json.is_object() || json.empty()) {
        reject("'vocab' must be an object of tokens and their ids");
    }
    ids_.reserve(json.size());
    for (const auto& [token, id] : json.items()) {
        ids_.emplace(token, read_token_id(id));
    }
}

std::optional<TokenId> Vocabulary::find(const std::string& token) const {
    const auto found = ids_.find(token);
    return found == ids_.end() ? std::nullopt : std::optional(found->second);
}

TokenId Vocabulary::at(const std::string& token, std::string_view as) const {
    const std::optional<TokenId> id = find(token);
    if (!id) {
        reject("the vocabulary lacks {}, {}", in_quotes(token), as);
    }
    return *id;
}

}  // namespace tidemark::tokenizing
