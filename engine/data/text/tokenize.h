#pragma once

#include "engine/data/source.h"

namespace tidemark {

/// Texts by index, wherever they lie.
struct Texts {
    std::int64_t count = 0;
    /// Hands one over, in chunks if it is long.
    std::function<void(std::int64_t index, const ChunkSink&)> read;

    std::string whole(std::int64_t index) const;
};

/// Whether the model is to learn each next token of a text: it says so, or it answers for each
/// position and names no target.
bool is_language_model(const DataSettings& settings);

/// Gives each of a source's samples its text, as tokens that are padded or cut to the input's
/// length. For a language model it cuts each text into windows instead, which become the samples.
void tokenize(Source& source, const BySplit<Texts>& texts, const DataSettings& settings,
              bool has_targets);

// What that shares with the reader of conversations.

/// Gives the source the model's tokenizer, which must fit its embedding.
void take_tokenizer(Source& source, const DataSettings& settings);

/// The input's length, if the model or its weights say it.
std::optional<std::int64_t> stated_length(const DataSettings& settings);

/// Room for the longest sample, up to a length that still trains quickly.
std::int64_t length_for(std::int64_t longest, std::int64_t most);

std::string describe_tokens(const Source& source, const DataSettings& settings,
                            std::int64_t length);

}  // namespace tidemark
