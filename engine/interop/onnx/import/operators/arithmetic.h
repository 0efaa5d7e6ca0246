#pragma once

#include "engine/interop/onnx/import/operators/node_view.h"

namespace tidemark::interop {

// The operators that combine tensors value by value, or join them.

/// Add, Sub, Mul and Div.
Signal import_arithmetic(const NodeView& view);
Signal import_sum(const NodeView& view);
Signal import_concat(const NodeView& view);

}  // namespace tidemark::interop
