#include "engine/blocks/common.h"
#include "engine/ir/ops/softmax.h"

namespace tidemark::blocks {
namespace {

Block activation_block() {
    return {
        .type = "activation",
        .title = "Activation",
        .kind = BlockKind::activation,
        .help = "Applies a function to every value.",
        .properties = {function_property()},
        .lower = [](BlockContext& block) { return activate(block, block.input(), "function"); }};
}

Block softmax_block() {
    return {
        .type = "softmax",
        .title = "Softmax",
        .kind = BlockKind::activation,
        .help =
            "Turns the channels at each position into probabilities. A cross-entropy loss "
            "does that itself, and needs none before it.",
        .lower = [](BlockContext& block) { return block.emit(ops::Softmax{}, {block.input()}); }};
}

}  // namespace

std::vector<Block> activation_blocks() {
    return {activation_block(), softmax_block()};
}

}  // namespace tidemark::blocks
