#include "engine/blocks/common.h"

namespace tidemark::blocks {

Block activation() {
    return {
        .type = "activation",
        .title = "Activation",
        .kind = BlockKind::activation,
        .help = "Applies a function to every value.",
        .properties = {function_property()},
        .lower = [](BlockContext& block) { return activate(block, block.input(), "function"); }};
}

}  // namespace tidemark::blocks
