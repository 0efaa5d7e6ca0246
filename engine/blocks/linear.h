#pragma once

#include "engine/blocks/context.h"

namespace tidemark::blocks {

/// `lora` and `lora_alpha`.
PropertySpecs lora_properties();

/// PyTorch's Linear on the channels at each position, with the block's `bias` and `lora`. Its
/// weights' names begin with `prefix`. A `shared` weight takes the place of its own.
ValueId linear(BlockContext& block, ValueId x, const std::string& prefix, std::int64_t features,
               bool has_bias, std::optional<ValueId> shared = {});

}  // namespace tidemark::blocks
