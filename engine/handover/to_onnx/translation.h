#pragma once

#include "engine/compiler/lower.h"
#include "engine/handover/onnx/graph.h"
#include "engine/handover/snapshot.h"

namespace tidemark::handover {

/// The nodes that prepare an input, do what a prediction's lowering does, and give the answer. They
/// read each weight under its own name, but the graph does not hold those yet.
OnnxGraph translate(const Lowering& lowering, const Snapshot& snapshot);

}  // namespace tidemark::handover
