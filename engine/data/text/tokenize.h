#pragma once

#include "engine/data/source.h"

namespace tidemark {

/// Whether the model is to learn each next token of a text: it says so, or it answers for each
/// position and names no target.
bool is_language_model(const DataSettings& settings);

/// Gives each of a source's samples its text, as bytes that are padded or cut to the input's
/// length. For a language model it cuts each text into windows instead, which become the samples.
void tokenize(Source& source, BySplit<std::vector<std::string>> texts, const DataSettings& settings,
              bool has_targets);

}  // namespace tidemark
