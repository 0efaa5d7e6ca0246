#pragma once

#include "engine/interop/onnx/graph.h"

namespace tidemark::interop {

/// tf2onnx leaves transpositions in the middle of an activation's formula. This moves them past
/// each step that acts value by value, and drops those that then meet and cancel.
void sink_transpositions(OnnxGraph& graph);

}  // namespace tidemark::interop
