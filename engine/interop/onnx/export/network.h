#pragma once

#include "engine/interop/onnx/graph.h"
#include "engine/interop/snapshot.h"

namespace tidemark::interop {

/// The whole network, with a free batch axis, and a free spatial axis wherever it allows one.
/// Its nodes read the weights by their names, but it does not hold them.
OnnxGraph to_onnx(const Snapshot& snapshot);

}  // namespace tidemark::interop
