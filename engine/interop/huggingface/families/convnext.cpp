#include <numeric>

#include "engine/interop/huggingface/families/families.h"
#include "engine/interop/huggingface/families/timm.h"

namespace tidemark::interop {

namespace {

struct ConvNeXt {
    Shape widths;
    Shape depths;
    Shape patch;
    std::int64_t kernel = 7;
    std::int64_t expansion = 4;
    std::string activation;
    double eps = 1e-6;
    double last_eps = eps;
    bool has_scale = true;
    double drop_path = 0;
    Binding::Layout mlp = Binding::Layout::linear;

    /// The published modules, where transformers and timm differ.
    struct Names {
        const char* stem;
        const char* stem_norm;
        const char* stages;
        const char* downsample;
        const char* blocks;
        const char* depthwise;
        const char* norm;
        const char* up;
        const char* down;
        const char* scale;
        const char* last_norm;
    } names;

    void add_to(BlockList& list) const {
        BlockList stem = list.nested();
        stem.add("conv", "conv",
                 {{"channels", widths.front()},
                  {"kernel", PropertyValue(patch)},
                  {"stride", PropertyValue(patch)}})
            .bind(names.stem);
        stem.add("norm", "layer_norm", {{"eps", eps}}).bind(names.stem_norm);
        list.group("stem", std::move(stem));
        std::int64_t done = 0;
        for (std::size_t number = 0; number < widths.size(); ++number) {
            BlockList stage = list.nested(fmt::format("{}.{}.", names.stages, number));
            if (number > 0) {
                stage.add("norm", "layer_norm", {{"eps", eps}})
                    .bind(fmt::format("{}.0", names.downsample));
                stage
                    .add("downsample", "conv",
                         {{"channels", widths[number]}, {"kernel", 2}, {"stride", 2}})
                    .bind(fmt::format("{}.1", names.downsample));
            }
            for (std::int64_t index = 0; index < depths[number]; ++index) {
                BlockList unit = stage.nested(fmt::format("{}.{}.", names.blocks, index));
                add_unit(unit, widths[number],
                         ramp(drop_path, done++, std::reduce(depths.begin(), depths.end())));
                stage.repeat("block", std::move(unit));
            }
            list.group(fmt::format("stage{}", number + 1), std::move(stage));
        }
        list.add("pool", "global_avg_pool");
        list.add("norm", "layer_norm", {{"eps", last_eps}}).bind(names.last_norm);
    }

    void add_unit(BlockList& unit, std::int64_t width, double rate) const {
        unit.add("depthwise", "depthwise_conv", {{"kernel", kernel}, {"padding", kernel / 2}})
            .bind(names.depthwise);
        unit.add("norm", "layer_norm", {{"eps", eps}}).bind(names.norm);
        unit.add("up", "dense",
                 {{"features", expansion * width},
                  {"per_position", true},
                  {"activation", activation}})
            .bind({names.up, mlp});
        unit.add("down", "dense", {{"features", width}, {"per_position", true}})
            .bind({names.down, mlp});
        if (has_scale) {
            unit.add("scale", "scale").bind({names.scale}, "weight");
        }
        unit.dropout(rate, "drop_path");
        unit.residual("in");
    }
};

}  // namespace

void build_convnext(const Config& config, Network& network) {
    const auto stages = static_cast<std::size_t>(config.size("num_stages", 4));
    const ConvNeXt model{
        .widths = config.sizes("hidden_sizes", {96, 192, 384, 768}, stages),
        .depths = config.sizes("depths", {3, 3, 9, 3}, stages, Config::max_depth),
        .patch = config.pair("patch_size", 4),
        .activation = config.activation("hidden_act", "gelu"),
        .last_eps = config.number("layer_norm_eps", 1e-12),
        .has_scale = config.number("layer_scale_init_value", 1e-6, 1e6) > 0,
        .drop_path = config.number("drop_path_rate", 0),
        .names = {"embeddings.patch_embeddings", "embeddings.layernorm", "encoder.stages",
                  "downsampling_layer", "layers", "dwconv", "layernorm", "pwconv1", "pwconv2",
                  "layer_scale_parameter", "layernorm"}};
    model.add_to(network.blocks);
    network.add_classifier("classifier");
}

void build_timm_convnext(const Config& config, Network& network) {
    // The first stage's width, the others' depth and the third's.
    const std::map<std::string, std::array<std::int64_t, 3>> published{
        {"atto", {40, 2, 6}},   {"femto", {48, 2, 6}},   {"pico", {64, 2, 6}},
        {"nano", {80, 2, 8}},   {"tiny", {96, 3, 9}},    {"small", {96, 3, 27}},
        {"base", {128, 3, 27}}, {"large", {192, 3, 27}}, {"xlarge", {256, 3, 27}}};
    const auto [width, depth, third] =
        published.at(parts_of_architecture(config, timm_convnexts)[1]);
    const Config arguments = timm_arguments(config);
    const ConvNeXt model{
        .widths = arguments.sizes("dims", {width, 2 * width, 4 * width, 8 * width}, 4),
        .depths = arguments.sizes("depths", {depth, depth, third, depth}, 4, Config::max_depth),
        .patch = Shape(2, arguments.size("patch_size", 4)),
        .kernel = arguments.size("kernel_sizes", 7),
        .activation = arguments.activation("act_layer", "gelu"),
        .eps = arguments.number("norm_eps", 1e-6),
        .has_scale = arguments.has("ls_init_value") || !arguments.json().contains("ls_init_value"),
        .drop_path = arguments.number("drop_path_rate", 0),
        .mlp = arguments.flag("conv_mlp", depth == 2) ? Binding::Layout::pointwise
                                                      : Binding::Layout::linear,
        .names = {"stem.0", "stem.1", "stages", "downsample", "blocks", "conv_dw", "norm",
                  "mlp.fc1", "mlp.fc2", "gamma", "head.norm"}};
    model.add_to(network.blocks);
    network.add_classifier("head.fc", arguments.number("drop_rate", 0));
    arguments.refuse_unread();
}

}  // namespace tidemark::interop
