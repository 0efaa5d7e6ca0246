#pragma once

#include "engine/blocks/context.h"
#include "engine/ir/ops/sequence.h"
#include "engine/ir/window.h"

// How blocks that mix positions keep a sequence's padding out of their results.

namespace tidemark::blocks {

/// Those of a padded sequence; and for any other tensor, all its places in order.
ValueId positions_in(BlockContext& block, ValueId x);

/// x with `filling` at any padding.
ValueId masked(BlockContext& block, ValueId x, float filling = 0);

/// [N, C]: the mean over a sequence's real places.
ValueId mean_of_places(BlockContext& block, ValueId x, ValueId positions);

/// [N, C]: one of x's places, counted from the end if `position` is negative.
ValueId select_place(BlockContext& block, ValueId x, std::int64_t position);

/// Applies an op that slides that window over `operands[0]`, as if its sequence ended where its
/// padding begins.
ValueId slide_over(BlockContext& block, const Op& op, const Window& window,
                   std::vector<ValueId> operands, float filling = 0);

/// Throws an InputError if the block's input may be padded.
void refuse_padding(const BlockContext& block, std::string_view remedy = "");

}  // namespace tidemark::blocks
