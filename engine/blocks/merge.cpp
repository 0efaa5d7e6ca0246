#include "engine/blocks/common.h"

namespace tidemark::blocks {
namespace {

ValueId lower_add(BlockContext& block) {
    ValueId sum = block.input();
    for (const ValueId term : std::span(block.inputs()).subspan(1)) {
        if (block.shape(term) != block.shape(sum)) {
            reject("expects sources of one shape, but receives {} and {}", sample_shape(block, sum),
                   sample_shape(block, term));
        }
        sum = block.emit(ops::Add{}, {sum, term});
    }
    return activate(block, sum);
}

}  // namespace

Block add() {
    return {.type = "add",
            .title = "Add",
            .kind = BlockKind::merge,
            .help = "Sums two or more sources of one shape, as in a residual connection.",
            .properties = {activation_property()},
            .fewest_sources = 2,
            .most_sources = any_number,
            .lower = lower_add};
}

}  // namespace tidemark::blocks
