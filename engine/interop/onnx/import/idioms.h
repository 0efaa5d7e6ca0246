#pragma once

#include "engine/interop/onnx/graph.h"

namespace tidemark::interop {

/// Replaces the runs of nodes that exporters write for one layer by one node each: Gelu, Silu, and
/// a BatchNormalization for an input's (x - mean) / std.
void condense_idioms(OnnxGraph& graph);

/// Not of the standard: x * Sigmoid(x).
constexpr std::string_view silu_operator = "tidemark.Silu";

}  // namespace tidemark::interop
