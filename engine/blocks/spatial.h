#pragma once

#include "engine/blocks/context.h"
#include "engine/ir/window.h"

// What the blocks that work along one, two or three spatial axes have in common.

namespace tidemark::blocks {

/// How many spatial axes the input has. Refuses none.
std::size_t spatial_rank(const BlockContext& block);

/// A property that is one number or one for each axis, as one for each axis.
Shape per_axis(const BlockContext& block, std::string_view property);

/// Sets a window's padding from a property with numbers or pairs.
void pad_as_stated(const BlockContext& block, std::string_view property, Window& window);

/// The window that `kernel`, `stride`, `padding` and any `dilation` describe. Without a stride it
/// moves by its own size. With an `output_padding` it is a transposed convolution's.
Window resolve_window(BlockContext& block);

}  // namespace tidemark::blocks
