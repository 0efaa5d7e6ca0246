#include "engine/blocks/common.h"

namespace tidemark::blocks {
namespace {

ValueId lower_group(BlockContext& block) {
    ValueId x = block.input();
    for (std::int64_t repeat = 0; repeat < block["repeat"].integer(); ++repeat) {
        x = block.lower_list("nodes", repeat, x);
    }
    return x;
}

Block group_block() {
    return {.type = "group",
            .title = "Group",
            .kind = BlockKind::group,
            .help = "Holds a list of blocks, and runs it one or more times in a row.",
            .properties = {repeat_property()},
            .lists = {"nodes"},
            .has_weights = true,
            .lower = lower_group};
}

}  // namespace

std::vector<Block> group_blocks() {
    return {group_block()};
}

}  // namespace tidemark::blocks
