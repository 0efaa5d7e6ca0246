#pragma once

#include "engine/compiler/frontend/lower.h"

namespace tidemark {

/// Makes a language model's prediction go on from its earlier calls. Each attention keeps the keys
/// and values of `length` positions in the parameter store, and the host gives the tokens'
/// positions as a second input. Returns false, and changes nothing, if anything but causal
/// attention mixes positions.
bool cache_keys_and_values(Lowering& lowering, std::int64_t length);

}  // namespace tidemark
