#pragma once

#include "engine/interop/onnx/import/allowance.h"

namespace tidemark::interop {

/// Replaces the runs of nodes that exporters write for one layer by one node each: an activation, a
/// norm, or attention. The graph must have been simplified.
void condense_idioms(OnnxGraph& graph, Allowance& allowance);

}  // namespace tidemark::interop
