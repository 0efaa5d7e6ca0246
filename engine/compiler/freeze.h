#pragma once

#include "engine/compiler/lower.h"

namespace tidemark {

/// The model with every lazy value resolved, unused blocks dropped, and the derived facts recorded.
/// Throws an InputError if the model has mistakes. `data` may be null.
Model freeze(const Model& model, const DataFacts* data);

/// Adds an error to `lowering` if it departs from what a frozen file records.
void check_frozen(const Frozen& frozen, Lowering& lowering);

}  // namespace tidemark
