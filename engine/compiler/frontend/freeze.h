#pragma once

#include "engine/compiler/frontend/lower.h"
#include "engine/ir/tensor.h"

namespace tidemark {

/// The model with every lazy value resolved, unused blocks dropped, and the derived facts recorded.
/// Throws an InputError if the model has mistakes. `data` may be null.
Model freeze(const Model& model, const DataSpec* data);

/// Writes in what the lazy values came to, in the blocks where that is known.
void resolve_lazy_values(Graph& graph, const Lowering& lowering);

/// Replaces each "auto" by the size that its block's weight has, where that is among these.
void resolve_from_weights(Graph& graph, const WeightTypes& weights);

/// Adds an error to `lowering` if it departs from what a frozen file records.
void check_frozen(const Frozen& frozen, const DataDescription& description, Lowering& lowering);

/// After a frozen model's blocks were changed on purpose: records their new shapes and weights.
void renew_frozen_record(Model& model);

}  // namespace tidemark
