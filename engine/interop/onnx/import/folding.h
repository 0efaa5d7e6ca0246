#pragma once

#include <span>
#include <vector>

#include "engine/interop/onnx/import/allowance.h"

namespace tidemark::interop {

// Exporters leave arithmetic on sizes and weights in the graph. It is done here, once.

/// The first output of a node that reads only constants; any other input is null. Throws an
/// InputError if they do not suit it.
using Folding = Constant (*)(const OnnxNode& node, const std::vector<const Constant*>& inputs);

/// Null for an operator that cannot be folded.
Folding find_folding(std::string_view op);

/// The inputs whose values a node reads, and not only their shape or their type.
std::span<const std::string> valued_inputs(const OnnxNode& node);

void spend_on_inputs(const OnnxNode& node, const Constants& constants, Allowance& allowance);

/// Adds the output of a node that has a folding to `constants`.
void fold(const OnnxNode& node, Constants& constants, Allowance& allowance,
          const ConstantStore& store);

}  // namespace tidemark::interop
