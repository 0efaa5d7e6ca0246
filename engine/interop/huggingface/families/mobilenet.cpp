#include <cmath>

#include "engine/interop/huggingface/families/families.h"
#include "engine/interop/huggingface/families/mobile_blocks.h"

namespace tidemark::interop {

namespace {

constexpr double max_multiplier = 64;

MobileUnit::Modules conv_layer(const std::string& module) {
    return {module + ".convolution", module + ".normalization"};
}

/// transformers gives PyTorch's batch norm TensorFlow's momentum as it stands.
MobileBlocks mobilenet_blocks(const Config& config, Network& network, double momentum) {
    return {network,
            {{"eps", config.number("layer_norm_eps", 0.001)}, {"momentum", momentum}},
            config.flag("tf_padding", true)};
}

}  // namespace

void build_mobilenet_v1(const Config& config, Network& network) {
    const auto scaled = [&](std::int64_t channels) {
        const double multiplier = config.number("depth_multiplier", 1, max_multiplier);
        return std::max(static_cast<std::int64_t>(static_cast<double>(channels) * multiplier),
                        config.size("min_depth", 8));
    };
    const std::string activation = config.activation("hidden_act", "relu6");
    MobileBlocks blocks = mobilenet_blocks(config, network, 0.9997);
    std::int64_t channels = 32;
    blocks.add_stem(scaled(channels), conv_layer("conv_stem"), activation);
    std::vector<MobileUnit> units;
    for (const std::int64_t stride : {1, 2, 1, 2, 1, 2, 1, 1, 1, 1, 1, 2, 1}) {
        const bool widens = stride == 2 || units.empty();
        channels *= widens ? 2 : 1;
        units.push_back(
            {.names = {.depthwise = conv_layer(fmt::format("layer.{}", 2 * units.size())),
                       .project = conv_layer(fmt::format("layer.{}", 2 * units.size() + 1))},
             .starts_stage = widens,
             .stride = stride,
             .channels = scaled(channels),
             .activation = activation,
             .last_activation = activation});
    }
    blocks.add_stages(units);
    network.blocks.add("pool", "global_avg_pool");
    network.add_classifier("classifier", config.number("classifier_dropout_prob", 0.999));
}

void build_mobilenet_v2(const Config& config, Network& network) {
    const double multiplier = config.number("depth_multiplier", 1, max_multiplier);
    const auto times = [&](std::int64_t channels, double factor) {
        return make_divisible(std::nearbyint(static_cast<double>(channels) * factor),
                              config.size("depth_divisible_by", 8), config.size("min_depth", 8));
    };
    const std::string activation = config.activation("hidden_act", "relu6");
    const MobileUnit::Names names{.expand = conv_layer("expand_1x1"),
                                  .depthwise = conv_layer("conv_3x3"),
                                  .project = conv_layer("reduce_1x1")};
    MobileBlocks blocks = mobilenet_blocks(config, network, 0.997);
    const std::int64_t stem = times(32, multiplier);
    blocks.add_stem(stem, conv_layer("conv_stem.first_conv"), activation);
    std::vector<MobileUnit> units{
        {.scope = "conv_stem.",
         .names = names,
         .expanded = config.flag("first_layer_is_expansion", true) ? 0 : stem,
         .channels = times(16, multiplier),
         .activation = activation}};
    // Once the image is as small as `output_stride` allows, strides become dilations.
    std::int64_t shrunk = 2;
    std::int64_t dilation = 1;
    constexpr std::array<std::array<std::int64_t, 3>, 6> stages{
        {{24, 2, 2}, {32, 3, 2}, {64, 4, 2}, {96, 3, 1}, {160, 3, 2}, {320, 1, 1}}};
    for (const auto& [channels, depth, first_stride] : stages) {
        for (std::int64_t index = 0; index < depth; ++index) {
            const std::int64_t inputs = units.back().channels;
            const std::int64_t stride = index == 0 ? first_stride : 1;
            const bool dilates = shrunk == config.size("output_stride", 32);
            MobileUnit unit{
                .scope = fmt::format("layer.{}.", units.size() - 1),
                .names = names,
                .starts_stage = index == 0,
                .expanded = times(inputs, config.number("expand_ratio", 6, max_multiplier)),
                .stride = dilates ? 1 : stride,
                .dilation = dilation,
                .channels = times(channels, multiplier),
                .activation = activation};
            unit.is_residual = unit.stride == 1 && unit.channels == inputs;
            units.push_back(std::move(unit));
            (dilates ? dilation : shrunk) *= stride;
        }
    }
    blocks.add_stages(units);
    const bool stays_wide = config.flag("finegrained_output", true) && multiplier < 1;
    blocks.add_top(stays_wide ? 1280 : times(1280, multiplier), conv_layer("conv_1x1"), activation);
    network.blocks.add("pool", "global_avg_pool");
    network.add_classifier("classifier", config.number("classifier_dropout_prob", 0.8));
}

}  // namespace tidemark::interop
