#pragma once

#include <functional>
#include <memory>

#include "engine/io/tokenizer/vocabulary.h"

namespace tidemark::tokenizing {

/// Appends a word's tokens.
using SubwordModel = std::function<void(std::string_view word, TokenIds& ids)>;

// Both read tokenizer.json's `model`.

SubwordModel read_bpe(const Json& model, std::shared_ptr<const Vocabulary> vocabulary);
SubwordModel read_word_piece(const Json& model, std::shared_ptr<const Vocabulary> vocabulary);

}  // namespace tidemark::tokenizing
