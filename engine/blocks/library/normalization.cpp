#include "engine/ir/ops/normalization.h"

#include "engine/blocks/common.h"
#include "engine/blocks/padding.h"
#include "engine/blocks/spatial.h"
#include "engine/ir/ops/elementwise.h"
#include "engine/ir/ops/layer_norm.h"
#include "engine/ir/ops/linear.h"

namespace tidemark::blocks {
namespace {

ValueId lower_batch_norm(BlockContext& block) {
    refuse_padding(block, "use a layer_norm");
    const ValueId x = block.input();
    const Extent extent(block.shape(x));
    const auto per_channel = [&](std::string_view name, Role role, float first) {
        return block.weight(name, role, {extent.channels}, Initializer::constant(first));
    };
    const ValueId scale = per_channel("weight", Role::parameter, 1);
    const ValueId shift = per_channel("bias", Role::parameter, 0);
    const ValueId running_mean = per_channel("running_mean", Role::statistic, 0);
    const ValueId running_variance = per_channel("running_var", Role::statistic, 1);
    const auto eps = static_cast<float>(block["eps"].number());
    if (!block.is_training() || block.is_frozen()) {
        return activate(block, block.emit(ops::Normalize{eps},
                                          {x, scale, shift, running_mean, running_variance}));
    }
    if (extent.rows() < 2) {
        reject("needs more than one value for each channel, but a batch of 1 of {} has only one",
               sample_shape(block, x));
    }
    const auto outputs = block.emit_all(ops::BatchNorm{eps}, {x, scale, shift});
    const auto momentum = static_cast<float>(block["momentum"].number());
    const auto rows = static_cast<double>(extent.rows());
    const auto unbiased = static_cast<float>(rows / (rows - 1));
    block.emit_all(ops::MovingAverage{momentum}, {running_mean, outputs[1]});
    block.emit_all(ops::MovingAverage{momentum, unbiased}, {running_variance, outputs[2]});
    return activate(block, outputs[0]);
}

/// Applies a norm that takes a learned scale and shift for each channel.
ValueId lower_affine_norm(BlockContext& block, const Op& norm) {
    const Shape channels{block.shape(block.input())[1]};
    const ValueId scale =
        block.weight("weight", Role::parameter, channels, Initializer::constant(1));
    const ValueId shift = block.weight("bias", Role::parameter, channels, Initializer::constant(0));
    return activate(block, block.emit(norm, {block.input(), scale, shift}));
}

ValueId lower_group_norm(BlockContext& block) {
    refuse_padding(block, "use a layer_norm");
    const ops::GroupNorm norm{block["groups"].integer(), static_cast<float>(block["eps"].number())};
    const std::int64_t channels = block.shape(block.input())[1];
    if (channels % norm.groups != 0) {
        reject("{} groups do not divide its {} channels", norm.groups, channels);
    }
    return lower_affine_norm(block, norm);
}

ValueId lower_layer_norm(BlockContext& block) {
    return lower_affine_norm(block, ops::LayerNorm{static_cast<float>(block["eps"].number())});
}

ValueId lower_instance_norm(BlockContext& block) {
    refuse_padding(block, "use a layer_norm");
    spatial_rank(block);
    const std::int64_t channels = block.shape(block.input())[1];
    const ops::GroupNorm norm{channels, static_cast<float>(block["eps"].number())};
    if (block["affine"].flag()) {
        return lower_affine_norm(block, norm);
    }
    return activate(block,
                    block.emit(norm, {block.input(), block.emit(ops::Fill{{channels}, 1}, {}),
                                      block.emit(ops::Fill{{channels}, 0}, {})}));
}

ValueId channel_weight(BlockContext& block, float first) {
    return block.weight("weight", Role::parameter, {block.shape(block.input())[1]},
                        Initializer::constant(first));
}

ValueId lower_rms_norm(BlockContext& block) {
    const ops::LayerNorm norm{.eps = static_cast<float>(block["eps"].number()), .rms = true};
    return activate(block, block.emit(norm, {block.input(), channel_weight(block, 1)}));
}

ValueId lower_scale(BlockContext& block) {
    return block.emit(
        ops::ChannelScale{},
        {block.input(), channel_weight(block, static_cast<float>(block["initial"].number()))});
}

PropertySpec eps_property(double usual = 1e-5) {
    return {.name = "eps",
            .kind = PropertyKind::number,
            .help = "Added to the variance before its root is taken.",
            .fallback = usual,
            .min = 0,
            .max = 1};
}

Block batch_norm_block() {
    return {.type = "batch_norm",
            .title = "Batch norm",
            .kind = BlockKind::normalization,
            .help =
                "Standardises each channel over the batch, then scales and shifts it. "
                "Evaluation uses the running statistics.",
            .properties = {eps_property(),
                           {.name = "momentum",
                            .kind = PropertyKind::number,
                            .help = "How far each step moves the running statistics.",
                            .fallback = 0.1,
                            .min = 0,
                            .max = 1},
                           activation_property()},
            .has_weights = true,
            .lower = lower_batch_norm};
}

Block group_norm_block() {
    return {.type = "group_norm",
            .title = "Group norm",
            .kind = BlockKind::normalization,
            .help =
                "Standardises each group of channels within each sample, then scales and shifts "
                "each channel. It does not depend on the batch.",
            .properties = {{.name = "groups",
                            .help = "How many groups the channels are split into.",
                            .initial = 1},
                           eps_property(),
                           activation_property()},
            .has_weights = true,
            .lower = lower_group_norm};
}

Block layer_norm_block() {
    return {.type = "layer_norm",
            .title = "Layer norm",
            .kind = BlockKind::normalization,
            .help =
                "Standardises the channels at each position, then scales and shifts each "
                "channel. It does not depend on the batch.",
            .properties = {eps_property(), activation_property()},
            .has_weights = true,
            .lower = lower_layer_norm};
}

Block instance_norm_block() {
    return {
        .type = "instance_norm",
        .title = "Instance norm",
        .kind = BlockKind::normalization,
        .help = "Standardises each channel within each sample. It does not depend on the batch.",
        .properties = {eps_property(),
                       {.name = "affine",
                        .kind = PropertyKind::flag,
                        .help = "Whether a learned scale and shift for each channel follow.",
                        .fallback = false},
                       activation_property()},
        .has_weights = true,
        .lower = lower_instance_norm};
}

Block rms_norm_block() {
    return {.type = "rms_norm",
            .title = "RMS norm",
            .kind = BlockKind::normalization,
            .help =
                "Divides the channels at each position by their root mean square, then scales each "
                "channel.",
            .properties = {eps_property(1e-6), activation_property()},
            .has_weights = true,
            .lower = lower_rms_norm};
}

Block scale_block() {
    return {
        .type = "scale",
        .title = "Scale",
        .kind = BlockKind::normalization,
        .help =
            "Multiplies each channel by a learned factor, as LayerScale does. A flow can hold it.",
        .properties = {{.name = "initial",
                        .kind = PropertyKind::number,
                        .help = "What each factor starts as.",
                        .fallback = 1,
                        .min = -1e6,
                        .max = 1e6}},
        .has_weights = true,
        .lower = lower_scale};
}

Block bias_block() {
    return {
        .type = "bias",
        .title = "Bias",
        .kind = BlockKind::normalization,
        .help = "Adds a learned constant to each channel, as BERT's embedding of a segment does.",
        .has_weights = true,
        .lower = [](BlockContext& block) {
            return block.emit(ops::AddBias{}, {block.input(), channel_weight(block, 0)});
        }};
}

}  // namespace

std::vector<Block> normalization_blocks() {
    return {batch_norm_block(), group_norm_block(), instance_norm_block(), layer_norm_block(),
            rms_norm_block(),   scale_block(),      bias_block()};
}

}  // namespace tidemark::blocks
