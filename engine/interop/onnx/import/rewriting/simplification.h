#pragma once

#include "engine/interop/onnx/import/allowance.h"

namespace tidemark::interop {

/// Folds what can be folded without knowing a shape, skips nodes that only copy, and gives each
/// output of a Split a node of its own. A faulty node stays as it is, to be reported with the
/// others. Throws an InputError if a tensor has two writers.
void simplify(OnnxGraph& graph, Allowance& allowance, const ConstantStore& store);

}  // namespace tidemark::interop
