#pragma once

#include <span>
#include <string>
#include <vector>

// Text as tokens, without a tokenizer: each byte of its UTF-8 is one.

namespace tidemark {

constexpr std::int64_t byte_vocabulary = 256;

std::vector<std::int32_t> encode_bytes(std::string_view text);

/// Padding gives nothing, and what is no UTF-8 gives replacement characters.
std::string decode_bytes(std::span<const std::int32_t> ids);

}  // namespace tidemark
