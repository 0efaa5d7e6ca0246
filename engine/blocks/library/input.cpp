#include "engine/blocks/context.h"

namespace tidemark::blocks {
namespace {

ValueId lower_input(BlockContext& block) {
    const PropertyValue* stated = block.properties().find("shape");
    const TensorType* data = block.data_input();
    if (stated == nullptr && data == nullptr) {
        reject("has no 'shape', and there is no data to take it from");
    }
    const Shape shape = stated != nullptr ? stated->shape() : data->shape;
    if (data != nullptr && shape != data->shape) {
        reject("expects samples of {}, but the data's are {}", to_string(shape),
               to_string(data->shape));
    }
    block.resolve("shape", PropertyValue(shape));
    const bool has_tokens = block["tokens"].flag();
    if (has_tokens && shape.size() != 1) {
        reject("takes [L] tokens, but its samples are {}", to_string(shape));
    }
    return block.declare_input({shape, has_tokens ? DType::i32 : DType::f32});
}

Block input_block() {
    return {.type = "input",
            .title = "Input",
            .kind = BlockKind::terminal,
            .help = "Where samples enter. A model may have several.",
            .properties = {{.name = "shape",
                            .kind = PropertyKind::shape,
                            .help = "One sample's shape, channels first.",
                            .absent = "from the data"},
                           {.name = "tokens",
                            .kind = PropertyKind::flag,
                            .help = "A sample is [L] integer ids for an embedding, and -1 is "
                                    "padding. Text becomes its bytes.",
                            .fallback = false}},
            .min_sources = 0,
            .max_sources = 0,
            .lower = lower_input};
}

}  // namespace

std::vector<Block> input_blocks() {
    return {input_block()};
}

}  // namespace tidemark::blocks
