#include "engine/blocks/common.h"
#include "engine/ir/ops/linear.h"

namespace tidemark::blocks {
namespace {

ValueId lower_dense(BlockContext& block) {
    const Shape x = block.shape(block.input());
    if (x.size() != 2) {
        reject("expects [C], but receives {}; put a flatten or global_avg_pool before it",
               sample_shape(block, block.input()));
    }
    const Shape weight{resolve_size(block, "features"), x[1]};
    return activate(block,
                    block.emit(ops::MatMul{.transpose_b = true},
                               with_weight_and_bias(block, block.input(), weight, weight[0])));
}

Block dense_block() {
    return {.type = "dense",
            .title = "Dense",
            .kind = BlockKind::dense,
            .help = "Connects every input to every output, as PyTorch's Linear. Takes [C].",
            .properties = {size_property("features", 64), bias_property(), activation_property()},
            .has_weights = true,
            .lower = lower_dense};
}

}  // namespace

std::vector<Block> dense_blocks() {
    return {dense_block()};
}

}  // namespace tidemark::blocks
