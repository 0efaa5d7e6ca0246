#include "engine/blocks/common.h"
#include "engine/blocks/spatial.h"

namespace tidemark::blocks {
namespace {

ValueId lower_conv(BlockContext& block) {
    const ops::Conv conv{resolve_window(block), block["groups"].integer()};
    const std::int64_t inputs = block.shape(block.input())[1];
    const std::int64_t outputs = resolve_size(block, "channels");
    if (inputs % conv.groups != 0 || outputs % conv.groups != 0) {
        reject("{} groups do not divide both its {} input and its {} output channels", conv.groups,
               inputs, outputs);
    }
    const Shape weight = filter_shape(conv.window, outputs, inputs / conv.groups);
    return activate(block, block.emit(conv, with_weight_and_bias(block, block.input(), weight)));
}

}  // namespace

Block conv() {
    return {.type = "conv",
            .title = "Convolution",
            .kind = BlockKind::convolution,
            .help = "Slides learned filters along one, two or three spatial axes.",
            .properties = {size_property("channels", "Output channels; auto is the data's classes.",
                                         32),
                           {.name = "kernel",
                            .kind = PropertyKind::per_axis,
                            .help = "The filter's size.",
                            .initial = 3},
                           {.name = "stride",
                            .kind = PropertyKind::per_axis,
                            .help = "The step from one output to the next.",
                            .fallback = 1},
                           {.name = "padding",
                            .kind = PropertyKind::padding,
                            .help = "Zeros around the input. Same adds dilation * (kernel - 1) in "
                                    "all, any odd one after, which keeps the size at stride 1.",
                            .fallback = 0,
                            .least = 0},
                           {.name = "dilation",
                            .kind = PropertyKind::per_axis,
                            .help = "The distance between the filter's taps.",
                            .fallback = 1},
                           {.name = "groups",
                            .help = "Splits the channels into groups that do not mix.",
                            .fallback = 1},
                           bias_property(),
                           activation_property(),
                           dims_property()},
            .has_weights = true,
            .lower = lower_conv};
}

}  // namespace tidemark::blocks
