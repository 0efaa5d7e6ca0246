#include <algorithm>

#include "engine/blocks/common.h"
#include "engine/blocks/padding.h"
#include "engine/blocks/spatial.h"
#include "engine/ir/ops/linear.h"
#include "engine/ir/ops/rearrange.h"

namespace tidemark::blocks {

namespace {

void check_groups(std::int64_t groups, std::int64_t inputs, std::int64_t outputs) {
    if (inputs % groups != 0 || outputs % groups != 0) {
        reject("{} groups do not divide both its {} input and its {} output channels", groups,
               inputs, outputs);
    }
}

ValueId convolve(BlockContext& block, const ops::Conv& conv, std::int64_t outputs) {
    const std::int64_t inputs = block.shape(block.input())[1];
    check_groups(conv.groups, inputs, outputs);
    const Shape weight = filter_shape(conv.window, outputs, inputs / conv.groups);
    return activate(block, slide_over(block, conv, conv.window,
                                      with_weight_and_bias(block, block.input(), weight, outputs)));
}

ValueId lower_conv(BlockContext& block) {
    const ops::Conv conv{resolve_window(block), block["groups"].integer()};
    return convolve(block, conv, resolve_size(block, "channels"));
}

ValueId lower_depthwise(BlockContext& block) {
    const std::int64_t channels = block.shape(block.input())[1];
    return convolve(block, {resolve_window(block), channels},
                    element_count({channels, block["multiplier"].integer()}));
}

/// The input gradient of a convolution from the output's shape to the input's.
ValueId lower_transposed(BlockContext& block) {
    refuse_padding(block);
    ops::ConvInputGrad op{{resolve_window(block), block["groups"].integer()},
                          block.shape(block.input())};
    const Shape output_padding = per_axis(block, "output_padding");
    const std::int64_t inputs = op.input_shape[1];
    const std::int64_t outputs = op.input_shape[1] = resolve_size(block, "channels");
    check_groups(op.conv.groups, inputs, outputs);

    // Output padding gives back what `padding` cut off. Past that it adds zeros, and those that lie
    // a whole stride out are beyond what the op can make.
    std::vector<ops::Pad> extensions;
    for (std::size_t index = 0; index < output_padding.size(); ++index) {
        WindowAxis& axis = op.conv.window[index];
        if (output_padding[index] >= std::max(axis.stride, axis.dilation) &&
            block["padding"] != "same") {
            // PyTorch's rule, so that the block means the same there.
            reject("an 'output_padding' of {} must be less than the stride or the dilation",
                   output_padding[index]);
        }
        const std::int64_t zeros =
            std::max<std::int64_t>(output_padding[index] - axis.pad_after, 0);
        axis.pad_after -= output_padding[index] - zeros;
        std::int64_t& size = op.input_shape[index + 2];
        size = element_count({size - 1, axis.stride}) + axis.reach() - axis.pad_before -
               axis.pad_after;
        if (size < 1) {
            reject("its padding cuts off all that it makes of {}",
                   sample_shape(block, block.input()));
        }
        if (zeros < axis.stride) {
            size += zeros;
        } else {
            extensions.push_back({{index + 2, 0, size}, size + zeros});
        }
    }

    const Shape weight = filter_shape(op.conv.window, inputs, outputs / op.conv.groups);
    const auto operands = with_weight_and_bias(block, block.input(), weight, outputs);
    ValueId y = block.emit(op, {operands[0], operands[1]});
    for (const ops::Pad& extension : extensions) {
        y = block.emit(extension, {y});
    }
    return activate(block, operands.size() == 3 ? block.emit(ops::AddBias{}, {y, operands[2]}) : y);
}

constexpr std::string_view zeros_around =
    "Zeros around the input. Same adds dilation * (kernel - 1) in all, any odd one after, which "
    "keeps the size at stride 1.";

/// `first`, the window, `more`, then the bias and the activation.
PropertySpecs properties(PropertySpec first, std::string_view padding_help,
                         const PropertySpecs& more) {
    PropertySpecs specs{std::move(first),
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
                         .help = padding_help,
                         .fallback = 0,
                         .min = 0},
                        {.name = "dilation",
                         .kind = PropertyKind::per_axis,
                         .help = "The distance between the filter's taps.",
                         .fallback = 1}};
    specs.insert(specs.end(), more.begin(), more.end());
    specs.insert(specs.end(), {bias_property(), activation_property()});
    return specs;
}

PropertySpec groups_property() {
    return {.name = "groups",
            .help = "Splits the channels into groups that do not mix.",
            .fallback = 1};
}

Block conv_block() {
    return {
        .type = "conv",
        .title = "Convolution",
        .kind = BlockKind::convolution,
        .help = "Slides learned filters along one, two or three spatial axes.",
        .properties = properties(size_property("channels", 32), zeros_around, {groups_property()}),
        .has_weights = true,
        .lower = lower_conv};
}

Block conv_transpose_block() {
    return {.type = "conv_transpose",
            .title = "Transposed convolution",
            .kind = BlockKind::convolution,
            .help = "Spreads each position over a window; with a stride, a learned upsampling.",
            .properties = properties(
                size_property("channels", 32),
                "Cut from the output's ends. Same leaves the input's size times the stride, and "
                "cuts any odd one after.",
                {{.name = "output_padding",
                  .kind = PropertyKind::per_axis,
                  .help = "Added to the output's far end; less than the stride or the dilation.",
                  .fallback = 0,
                  .min = 0},
                 groups_property()}),
            .has_weights = true,
            .lower = lower_transposed,
            .outputs_of = [](const Shape& weight, const PropertyView& stated) {
                return weight.at(1) * stated["groups"].integer();
            }};
}

Block depthwise_conv_block() {
    return {.type = "depthwise_conv",
            .title = "Depthwise convolution",
            .kind = BlockKind::convolution,
            .help = "Filters each channel on its own: a convolution with a group for each channel.",
            .properties = properties(
                {.name = "multiplier",
                 .help = "Filters for each channel. Output c * multiplier + j reads channel c.",
                 .fallback = 1},
                zeros_around, {}),
            .has_weights = true,
            .lower = lower_depthwise};
}

}  // namespace

std::vector<Block> convolution_blocks() {
    return {conv_block(), conv_transpose_block(), depthwise_conv_block()};
}

}  // namespace tidemark::blocks
