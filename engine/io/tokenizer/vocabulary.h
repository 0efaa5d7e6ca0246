#pragma once

#include <optional>
#include <unordered_map>

#include "engine/io/tokenizer/token_ids.h"
#include "engine/support/json.h"

namespace tidemark::tokenizing {

/// Throws an InputError for anything that is no id.
TokenId read_token_id(const Json& json);

/// A text of the model's section; `absent` if it is null or missing.
std::string text_or(const Json& model, const char* key, std::string_view absent = "");

class Vocabulary {
public:
    /// From an object of tokens and their ids.
    explicit Vocabulary(const Json& json);

    std::optional<TokenId> find(const std::string& token) const;
    /// Throws an InputError that says what the token was wanted `as`.
    TokenId at(const std::string& token, std::string_view as) const;
    const std::unordered_map<std::string, TokenId>& ids() const { return ids_; }

private:
    std::unordered_map<std::string, TokenId> ids_;
};

}  // namespace tidemark::tokenizing
