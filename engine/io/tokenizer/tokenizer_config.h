#pragma once

#include "engine/io/tokenizer/token_ids.h"
#include "engine/io/tokenizer/tokenizer_files.h"

namespace tidemark {

/// What the files beside tokenizer.json say.
struct TokenizerConfig {
    /// Their texts, by role: "bos_token", "eos_token" and so on.
    std::map<std::string, std::string> special_tokens;
    /// Jinja; empty for none.
    std::string chat_template;
    /// generation_config.json's `eos_token_id`.
    TokenIds end_tokens;
    bool truncates_left = false;
};

/// Throws an InputError that names the file.
TokenizerConfig read_tokenizer_config(const TokenizerFiles& files);

}  // namespace tidemark
