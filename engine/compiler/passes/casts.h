#pragma once

#include "engine/compiler/frontend/signature.h"
#include "engine/ir/reversible.h"

namespace tidemark {

/// Keeps in bfloat16 each activation with spatial axes that the backward pass reads. Its readers in
/// both passes then see the rounded values. The streams of reversible units, an LSTM's gates and
/// cells, and the prediction stay as they are.
void cast_kept_activations(Program& program, std::span<const ReversibleUnit> units,
                           std::span<const ModelOutput> outputs);

}  // namespace tidemark
