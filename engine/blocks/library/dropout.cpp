#include "engine/blocks/context.h"
#include "engine/blocks/spatial.h"
#include "engine/ir/ops/elementwise.h"
#include "engine/ir/ops/rearrange.h"
#include "engine/ir/ops/sequence.h"
#include "engine/support/random.h"

namespace tidemark::blocks {

namespace {

ValueId lower_dropout(BlockContext& block) {
    const auto rate = static_cast<float>(block["rate"].number());
    if (!block.is_training() || rate == 0) {
        return block.input();
    }
    const ops::Dropout op{rate, Random(0, block.instance()).next()};
    return block.emit(op, {block.input(), block.declare_rng_key()});
}

ValueId lower_drop_path(BlockContext& block) {
    spatial_rank(block);
    const auto rate = static_cast<float>(block["rate"].number());
    if (!block.is_training() || rate == 0) {
        return block.input();
    }
    // A 1 for each sample, through which no gradient flows.
    const ValueId places =
        block.emit(ops::PositionMask{}, {block.emit(ops::Positions{}, {block.input()})});
    const ValueId ones = block.emit(ops::Slice{2, 0, 1}, {places});
    const ValueId kept = block.emit(ops::Dropout{rate, Random(0, block.instance()).next()},
                                    {ones, block.declare_rng_key()});
    const Shape shape = block.shape(block.input());
    Shape each(shape.size(), 1);
    each.front() = shape.front();
    return block.emit(ops::multiply,
                      {block.input(), block.emit(ops::Broadcast{shape},
                                                 {block.emit(ops::Reshape{each}, {kept})})});
}

Block drop_path_block() {
    return {.type = "drop_path",
            .title = "Drop path",
            .kind = BlockKind::activation,
            .help =
                "Stochastic depth, for the end of a residual branch. In training, zeroes whole "
                "samples at random and scales up the rest.",
            .properties = {{.name = "rate",
                            .kind = PropertyKind::number,
                            .help = "The share of the samples that is zeroed.",
                            .fallback = 0.1,
                            .min = 0,
                            .max = 1}},
            .lower = lower_drop_path};
}

Block dropout_block() {
    return {.type = "dropout",
            .title = "Dropout",
            .kind = BlockKind::activation,
            .help =
                "In training, zeroes values at random and scales up the rest. The mask follows "
                "from the seed, the step and the block's name, and takes no memory.",
            .properties = {{.name = "rate",
                            .kind = PropertyKind::number,
                            .help = "The share that is zeroed.",
                            .fallback = 0.5,
                            .min = 0,
                            .max = 1}},
            .lower = lower_dropout};
}

}  // namespace

std::vector<Block> dropout_blocks() {
    return {dropout_block(), drop_path_block()};
}

}  // namespace tidemark::blocks
