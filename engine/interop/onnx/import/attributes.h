#pragma once

#include "engine/interop/onnx/graph.h"

namespace tidemark::interop {

/// Throws an InputError that names an attribute, if the node has one that its import would not
/// honour, or that its operator does not have in the node's opset.
void check_attributes(const OnnxNode& node);

}  // namespace tidemark::interop
