#include "engine/blocks/common.h"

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

}  // namespace

std::vector<Block> activation_blocks() {
    return {activation_block()};
}

}  // namespace tidemark::blocks
