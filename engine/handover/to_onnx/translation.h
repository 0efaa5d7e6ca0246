#pragma once

#include "engine/compiler/lower.h"
#include "engine/handover/onnx/graph.h"
#include "engine/ir/tensor.h"

namespace tidemark::handover {

/// The nodes that normalise an input and then do what a prediction's lowering does. They read each
/// weight under its own name, but the graph does not hold those yet.
OnnxGraph translate(const Lowering& lowering, const Normalization& normalization,
                    const Weights& weights);

}  // namespace tidemark::handover
