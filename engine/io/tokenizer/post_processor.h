#pragma once

#include "engine/io/tokenizer/token_ids.h"
#include "engine/support/json.h"

namespace tidemark::tokenizing {

/// The special tokens around a single text.
struct SpecialFrame {
    TokenIds before;
    TokenIds after;
};

/// From tokenizer.json's `post_processor`, which may be null.
SpecialFrame read_post_processor(const Json& json);

}  // namespace tidemark::tokenizing
