#include "engine/blocks/context.h"

namespace tidemark::blocks {
namespace {

ValueId lower_flatten(BlockContext& block) {
    const Extent x(block.shape(block.input()));
    return block.emit(ops::Reshape{{x.batch, x.channels * x.positions}}, {block.input()});
}

}  // namespace

Block flatten() {
    return {.type = "flatten",
            .title = "Flatten",
            .kind = BlockKind::shape,
            .help = "Lays each sample out as one row, channel by channel, as PyTorch does.",
            .lower = lower_flatten};
}

}  // namespace tidemark::blocks
