#include "engine/blocks/padding.h"

#include "engine/ir/ops/elementwise.h"
#include "engine/ir/ops/rearrange.h"
#include "engine/ir/ops/select.h"
#include "engine/support/error.h"

namespace tidemark::blocks {
namespace {

ValueId spread_mask(BlockContext& block, ValueId mask, ValueId like) {
    return block.emit(ops::Broadcast{block.shape(like)}, {mask});
}

}  // namespace

ValueId positions_in(BlockContext& block, ValueId x) {
    const std::optional<ValueId> known = block.positions_of(x);
    return known ? *known : block.emit(ops::Positions{}, {x});
}

ValueId masked(BlockContext& block, ValueId x, float filling) {
    const std::optional<ValueId> positions = block.positions_of(x);
    if (!positions) {
        return x;
    }
    const ValueId mask = block.emit(ops::PositionMask{}, {*positions});
    const ValueId kept = block.emit(ops::multiply, {x, spread_mask(block, mask, x)});
    if (filling == 0) {
        return kept;
    }
    const ValueId gaps = block.emit(ops::Rescale{-filling, filling}, {mask});
    return block.emit(ops::add, {kept, spread_mask(block, gaps, x)});
}

ValueId mean_of_places(BlockContext& block, ValueId x, ValueId positions) {
    const Extent size(block.shape(x));
    const ValueId mask = block.emit(ops::PositionMask{ops::PositionMask::Kind::mean}, {positions});
    const ValueId weighted = block.emit(ops::multiply, {x, spread_mask(block, mask, x)});
    return block.emit(ops::Reshape{{size.batch, size.channels}},
                      {block.emit(ops::ReduceSum{{size.batch, size.channels, 1}}, {weighted})});
}

ValueId select_place(BlockContext& block, ValueId x, std::int64_t position) {
    std::vector operands{x};
    if (const std::optional<ValueId> positions = block.positions_of(x)) {
        operands.push_back(*positions);
    }
    Shape shape = block.shape(x);
    shape.pop_back();
    return block.emit(ops::Reshape{shape}, {block.emit(ops::Select{position}, operands)});
}

ValueId slide_over(BlockContext& block, const Op& op, const Window& window,
                   std::vector<ValueId> operands, float filling) {
    const std::optional<ValueId> positions = block.positions_of(operands.front());
    if (!positions || window.front() == WindowAxis{}) {
        return block.emit(op, std::move(operands));
    }
    operands.front() = masked(block, operands.front(), filling);
    const ValueId y = block.emit(op, std::move(operands));
    const WindowAxis& axis = window.front();
    // An output is there if the sequence reaches as far as its window needs.
    if (const ops::Positions kept{axis.reach() - 1 - axis.pad_before - axis.pad_after, axis.stride};
        kept != ops::Positions{}) {
        block.set_positions(y, block.emit(kept, {*positions}));
    }
    return y;
}

void refuse_padding(const BlockContext& block, std::string_view remedy) {
    if (block.positions_of(block.input())) {
        reject("receives a sequence of tokens, and cannot leave its padding out{}{}",
               remedy.empty() ? "" : "; ", remedy);
    }
}

}  // namespace tidemark::blocks
