#pragma once

#include <array>
#include <vector>

#include "engine/interop/onnx/graph.h"

namespace tidemark::interop {

// What a node's constant operands mean, and work on constants. Each function throws an InputError
// if what it is given does not fit together.

/// A list that older opsets give as an attribute, and newer ones as an input.
std::vector<std::int64_t> list_operand(const OnnxNode& node, std::string_view attribute,
                                       const Constant* input);
/// The same for a number.
float number_operand(const OnnxNode& node, std::string_view attribute, const Constant* input,
                     float fallback);

/// For a Cast, or for a CastLike whose second input is `like`; null if that depends on the input.
bool casts_to_float(const OnnxNode& node, const Constant* like);

/// An axis, which may count from the end, as a place from 0.
std::size_t place_of_axis(std::int64_t axis, std::size_t rank);

/// Places along an axis, all within it.
struct AxisRange {
    std::size_t axis = 0;
    std::int64_t begin = 0;
    std::int64_t count = 0;
    std::int64_t step = 1;
};

/// By the rules of a Python slice.
AxisRange range_of(std::size_t axis, std::int64_t size, std::int64_t start, std::int64_t end,
                   std::int64_t step = 1);
/// What a Slice takes of a tensor. `operands` are its inputs after the first.
std::vector<AxisRange> slice_ranges(const OnnxNode& node, const Shape& shape,
                                    const std::array<const Constant*, 4>& operands);
/// What an own::split takes of a tensor. `sizes` is its second input.
AxisRange split_range(const OnnxNode& node, const Shape& shape, const Constant* sizes);

/// What a Shape node gives for a tensor.
Constant shape_of(const OnnxNode& node, const Shape& shape);
/// The shape after a Reshape, Flatten, Squeeze or Unsqueeze, whose second input is `operand`.
Shape reshaped(const OnnxNode& node, const Shape& shape, const Constant* operand);
/// The order that a Transpose gives a tensor's axes.
Shape permutation_of(const OnnxNode& node, const Shape& shape);
/// What NumPy would broadcast both to, if it can.
Shape common_shape(Shape a, Shape b);

/// Refuses a constant that is absurdly large, unless it is made from one of `held` values or more.
void check_made_size(const Shape& shape, std::int64_t held = 0);

Constant sliced(const Constant& constant, const AxisRange& range);
/// `order` must be a permutation of the axes.
Constant transposed(const Constant& constant, const Shape& order);
/// By NumPy's rules. `held` is as for check_made_size().
Constant broadcast(const Constant& constant, const Shape& shape, std::int64_t held = 0);
/// With a first axis of 1, where it has a copy for each sample there.
Constant for_one_sample(const Constant& constant, std::int64_t batch);

}  // namespace tidemark::interop
