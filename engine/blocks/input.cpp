#include "engine/blocks/context.h"

namespace tidemark::blocks {
namespace {

ValueId lower_input(BlockContext& block) {
    const PropertyValue* stated = block.properties().find("shape");
    const DataSpec* data = block.data();
    if (stated == nullptr && data == nullptr) {
        reject("has no 'shape', and there is no data to take it from");
    }
    const Shape shape = stated != nullptr ? stated->shape() : data->input;
    if (data != nullptr && shape != data->input) {
        reject("expects samples of {}, but the data's are {}", to_string(shape),
               to_string(data->input));
    }
    block.resolve("shape", PropertyValue(shape));
    return block.declare_input(with_batch(block.batch(), shape));
}

Block input_block() {
    return {.type = "input",
            .title = "Input",
            .kind = BlockKind::terminal,
            .help = "Where samples enter. A model has one.",
            .properties = {{.name = "shape",
                            .kind = PropertyKind::shape,
                            .help = "One sample's shape, channels first.",
                            .absent = "from the data"}},
            .min_sources = 0,
            .max_sources = 0,
            .lower = lower_input};
}

}  // namespace

std::vector<Block> input_blocks() {
    return {input_block()};
}

}  // namespace tidemark::blocks
