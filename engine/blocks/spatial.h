#pragma once

#include "engine/blocks/context.h"

// What the blocks that work along one, two or three spatial axes have in common.

namespace tidemark::blocks {

PropertySpec dims_property();

/// How many spatial axes the input has. Refuses fewer than `fewest`, or other than `dims` pins.
std::size_t spatial_rank(const BlockContext& block, std::size_t fewest = 1);

/// A property that is one number or one for each axis, as one for each axis.
Shape per_axis(const BlockContext& block, std::string_view property);

/// The window that `kernel`, `stride`, `padding` and any `dilation` describe.
/// Without a stride it moves by its own size.
Window resolve_window(BlockContext& block);

}  // namespace tidemark::blocks
