#pragma once

#include "engine/compiler/frontend/lower.h"
#include "engine/interop/onnx/graph.h"
#include "engine/interop/snapshot.h"

namespace tidemark::interop {

/// The nodes that prepare an input, do what a prediction's lowering does, and give the answer. They
/// read each weight under its own name, but the graph does not hold those yet.
OnnxGraph translate(const Lowering& lowering, const Snapshot& snapshot);

}  // namespace tidemark::interop
