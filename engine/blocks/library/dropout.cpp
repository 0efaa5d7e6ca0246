#include "engine/blocks/context.h"
#include "engine/ir/ops/elementwise.h"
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
    return {dropout_block()};
}

}  // namespace tidemark::blocks
