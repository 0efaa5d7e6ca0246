#pragma once

#include "engine/handover/onnx/graph.h"

namespace tidemark::handover {

/// Throws an InputError that names an attribute, if the node has one that its import would not
/// honour, or that its operator does not have in the node's opset.
void check_attributes(const OnnxNode& node);

}  // namespace tidemark::handover
