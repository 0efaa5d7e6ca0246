#pragma once

#include "engine/blocks/context.h"

// Properties that several blocks share, each with the code that applies it.

namespace tidemark::blocks {

/// "[32, 28, 28]": a value's shape as users see it.
std::string sample_shape(const BlockContext& block, ValueId value);

/// `activation`, for after the block's own work.
PropertySpec activation_property();
/// `function`, for a block that does nothing else.
PropertySpec function_property();
ValueId activate(BlockContext& block, ValueId x, std::string_view property = "activation");

/// A required count of outputs that may be left to the data or to the list's input.
PropertySpec size_property(std::string_view name, int initial);
std::int64_t resolve_size(BlockContext& block, std::string_view property);

PropertySpec repeat_property();

PropertySpec bias_property();
/// `x`, a weight, and a bias if the block has one, both drawn as PyTorch draws them.
std::vector<ValueId> with_weight_and_bias(BlockContext& block, ValueId x, const Shape& weight,
                                          std::int64_t outputs);

}  // namespace tidemark::blocks
