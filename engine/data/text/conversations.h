#pragma once

#include "engine/data/text/tokenize.h"

namespace tidemark {

/// Whether a table's cells are lists of messages, in JSON, and not texts.
bool are_conversations(const Texts& cells, const DataSettings& settings);

/// Gives each row its conversation, as the model's chat template writes it. The targets are the
/// assistant's answers and their end tokens, and -1 elsewhere. Rows without any are left out.
void attach_conversations(Source& rows, const Texts& cells, const DataSettings& settings,
                          bool has_targets);

}  // namespace tidemark
