#include <cmath>
#include <numeric>

#include "engine/interop/huggingface/families/families.h"
#include "engine/interop/huggingface/families/mobile_blocks.h"

namespace tidemark::interop {

namespace {

std::int64_t round_filters(const Config& config, std::int64_t channels) {
    return make_divisible(static_cast<double>(channels) * config.number("width_coefficient", 2, 64),
                          config.size("depth_divisor", 8));
}

std::vector<MobileUnit> efficientnet_units(const Config& config) {
    const Shape inputs = config.sizes("in_channels", {32, 16, 24, 40, 80, 112, 192});
    const std::size_t stages = inputs.size();
    const Shape outputs = config.sizes("out_channels", {16, 24, 40, 80, 112, 192, 320}, stages);
    const Shape kernels = config.sizes("kernel_sizes", {3, 3, 5, 3, 5, 5, 3}, stages);
    const Shape strides = config.sizes("strides", {1, 2, 2, 2, 1, 2, 1}, stages, 2);
    const Shape ratios = config.sizes("expand_ratios", {1, 6, 6, 6, 6, 6, 6}, stages, 64);
    Shape depths = config.sizes("num_block_repeats", {1, 2, 2, 3, 3, 4, 1}, stages, 32);
    for (std::int64_t& depth : depths) {
        depth = std::llround(
            std::ceil(config.number("depth_coefficient", 3.1, 16) * static_cast<double>(depth)));
    }
    const auto total = static_cast<double>(std::reduce(depths.begin(), depths.end()));
    const std::vector<double> evenly_padded = config.numbers("depthwise_padding", {});
    const MobileUnit::Names names{
        {"expansion.expand_conv", "expansion.expand_bn"},
        {"depthwise_conv.depthwise_conv", "depthwise_conv.depthwise_norm"},
        {"squeeze_excite.reduce", "squeeze_excite.expand"},
        {"projection.project_conv", "projection.project_bn"}};

    std::vector<MobileUnit> units;
    for (std::size_t stage = 0; stage < stages; ++stage) {
        for (std::int64_t index = 0; index < depths[stage]; ++index) {
            const auto number = static_cast<double>(units.size());
            const std::int64_t width =
                round_filters(config, (index == 0 ? inputs : outputs)[stage]);
            const std::int64_t stride = index == 0 ? strides[stage] : 1;
            const bool is_even = stride == 1 || std::ranges::count(evenly_padded, number) > 0;
            const double squeezed =
                static_cast<double>(width) * config.number("squeeze_expansion_ratio", 0.25, 64);
            units.push_back({.scope = fmt::format("encoder.blocks.{}.", units.size()),
                             .names = names,
                             .starts_stage = index == 0,
                             .expanded = ratios[stage] == 1 ? 0 : width * ratios[stage],
                             .kernel = kernels[stage],
                             .stride = stride,
                             .pad_before = is_even ? (kernels[stage] - (stride == 1 ? 1 : 0)) / 2
                                                   : kernels[stage] / 2 - 1,
                             .squeezed = static_cast<std::int64_t>(std::max(squeezed, 1.0)),
                             .channels = round_filters(config, outputs[stage]),
                             .activation = config.activation("hidden_act", "swish"),
                             .is_residual = index > 0,
                             .dropout = config.number("drop_connect_rate", 0.2) * number / total});
        }
    }
    return units;
}

}  // namespace

void build_efficientnet(const Config& config, Network& network) {
    const std::string activation = config.activation("hidden_act", "swish");
    const double eps = config.number("batch_norm_eps", 0.001);
    MobileBlocks blocks(
        network, {{"eps", eps}, {"momentum", config.number("batch_norm_momentum", 0.99)}}, false);
    blocks.set_expansion_norm({{"eps", eps}});
    blocks.add_stem(round_filters(config, 32), {"embeddings.convolution", "embeddings.batchnorm"},
                    activation, 0);
    blocks.add_stages(efficientnet_units(config));
    blocks.add_top(round_filters(config, 1280), {"encoder.top_conv", "encoder.top_bn"}, activation);
    if (config.choice("pooling_type", {"mean", "max"}) == "max") {
        network.blocks.add("max", "max_pool", {{"kernel", PropertyValue(blocks.size())}});
    }
    network.blocks.add("pool", "global_avg_pool");
    network.add_classifier("classifier", config.number("dropout_rate", 0.5));
}

}  // namespace tidemark::interop
