#pragma once

#include "engine/interop/onnx/import/operators/node_view.h"

namespace tidemark::interop {

/// Adds what a node does to the model, and returns its first output. Throws an InputError that says
/// why, if Tidemark cannot do the same.
using OperatorImport = Signal (*)(const NodeView& view);

/// Null for an operator that no block can stand for.
OperatorImport find_operator(std::string_view op);

}  // namespace tidemark::interop
