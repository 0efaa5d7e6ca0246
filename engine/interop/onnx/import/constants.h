#pragma once

#include <vector>

#include "engine/interop/onnx/graph.h"

namespace tidemark::interop {

// Exporters leave arithmetic on sizes and weights in the graph. It is done here, once.

/// The first output of a node that reads only constants; any other input is null. Throws an
/// InputError if they do not suit it.
using Folding = Constant (*)(const OnnxNode& node, const std::vector<const Constant*>& inputs);

/// Null for an operator that cannot be folded.
Folding find_folding(std::string_view op);

/// A list that older opsets give as an attribute, and newer ones as an input.
std::vector<std::int64_t> list_operand(const OnnxNode& node, std::string_view attribute,
                                       const Constant* input);

/// For a Cast, or for a CastLike whose second input is `like`; null if that depends on the input.
bool casts_to_float(const OnnxNode& node, const Constant* like);

/// An axis, which may count from the end, as a place from 0.
std::size_t place_of_axis(std::int64_t axis, std::size_t rank);

/// What a Shape node gives for a tensor.
Constant shape_of(const OnnxNode& node, const Shape& shape);

/// The shape after a Reshape, Flatten, Squeeze or Unsqueeze, whose second input is `operand`.
Shape reshaped(const OnnxNode& node, const Shape& shape, const Constant* operand);

Constant transposed(const Constant& constant, const std::vector<std::int64_t>& order);
/// By NumPy's rules.
Constant broadcast(const Constant& constant, const Shape& shape);

}  // namespace tidemark::interop
