#pragma once

#include "engine/handover/onnx/graph.h"
#include "engine/handover/snapshot.h"

namespace tidemark::handover {

/// The whole network, with a free batch axis, and a free spatial axis wherever it allows one.
OnnxGraph to_onnx(const Snapshot& snapshot);

}  // namespace tidemark::handover
