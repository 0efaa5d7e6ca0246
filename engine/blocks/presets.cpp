#include "engine/blocks/presets.h"

#include <algorithm>

#include <fmt/core.h>

#include "engine/blocks/catalogue.h"
#include "engine/model/model_file.h"

namespace tidemark {

namespace {

Node group_of(std::string id, std::string_view nodes) {
    return {.id = std::move(id), .type = "group", .lists = {{"nodes", parse_list(nodes)}}};
}

Preset plain_preset(const Block& block) {
    return {std::string(title_of(block.kind)), std::string(block.title), block.kind,
            std::string(block.help), new_node(block)};
}

Preset variant_of(std::string_view type, std::string section, std::string title, std::string help,
                  const Properties& settings) {
    const Block& block = *find_block(type);
    Node node = new_node(block);
    for (const auto& [name, value] : settings) {
        node.properties[name] = value;
    }
    return {std::move(section), std::move(title), block.kind, std::move(help), std::move(node)};
}

void add_lazy(std::vector<Preset>& all) {
    all.push_back(variant_of(
        "dense", "Lazy", "Lazy dense",
        "Takes its inputs from the block before it, and its outputs from the data's classes.",
        {{"features", "auto"}}));
    all.push_back(
        variant_of("conv", "Lazy", "Lazy convolution",
                   "Takes its rank and its channels from what it receives, and keeps the size.",
                   {{"channels", "in"}, {"padding", "same"}}));
    all.push_back({"Lazy", "Classifier head", BlockKind::group,
                   "Pools any input, and gives a score for each of the data's classes.",
                   group_of("head", R"([
                       {"id": "pool", "type": "global_avg_pool"},
                       {"id": "logits", "type": "dense", "features": "auto"}])")});
}

void add_cached(std::vector<Preset>& all) {
    for (const auto& [type, name] :
         {std::pair{"dense", "dense"}, {"conv", "convolution"}, {"depthwise_conv", "depthwise"}}) {
        all.push_back(variant_of(type, "Cached", std::string("Cached ") + name,
                                 "Keeps its own outputs, gradients and scratch from step to step, "
                                 "outside the shared arena.",
                                 {{"buffers", "cached"}}));
    }
}

void add_depthwise(std::vector<Preset>& all) {
    all.emplace_back(plain_preset(*find_block("depthwise_conv"))).section =
        std::string("Depthwise");
    all.push_back({"Depthwise", "Depthwise separable", BlockKind::group,
                   "A depthwise convolution, then a pointwise one, each with a batch norm and "
                   "ReLU. It keeps its input's shape.",
                   group_of("separable", R"([
        {"id": "dw", "type": "depthwise_conv", "kernel": 3, "padding": "same", "bias": false},
        {"id": "bn1", "type": "batch_norm", "activation": "relu"},
        {"id": "mix", "type": "conv", "channels": "in", "kernel": 1, "bias": false},
        {"id": "bn2", "type": "batch_norm", "activation": "relu"}])")});
    all.push_back({"Depthwise", "Inverted residual", BlockKind::group,
                   "MobileNetV2's block: widens six times, filters depthwise, narrows again and "
                   "adds its input.",
                   group_of("inverted", R"([
        {"id": "expand", "type": "conv", "channels": "in*6", "kernel": 1, "bias": false},
        {"id": "bn1", "type": "batch_norm", "activation": "relu6"},
        {"id": "dw", "type": "depthwise_conv", "kernel": 3, "padding": "same", "bias": false},
        {"id": "bn2", "type": "batch_norm", "activation": "relu6"},
        {"id": "project", "type": "conv", "channels": "in", "kernel": 1, "bias": false},
        {"id": "bn3", "type": "batch_norm"},
        {"id": "sum", "type": "add", "from": ["in", "bn3"]}])")});
}

void add_affine(std::vector<Preset>& all) {
    Node& node =
        all.emplace_back(
               variant_of("reversible", "Reversible", "Affine reversible",
                          "A reversible block whose branches give a scale as well as a shift.",
                          {{"coupling", "affine"}}))
            .node;
    node.lists.at("f").nodes.back().properties["channels"] = "in*2";
}

void add_stages(std::vector<Preset>& all) {
    all.push_back(
        {"Stages", "Residual stage", BlockKind::group,
         "ResNet's basic block, twice: two convolutions with batch norms, added to their input.",
         group_of("residual", R"([
        {"id": "conv1", "type": "conv", "channels": "in", "kernel": 3, "padding": "same", "bias": false},
        {"id": "bn1", "type": "batch_norm", "activation": "relu"},
        {"id": "conv2", "type": "conv", "channels": "in", "kernel": 3, "padding": "same", "bias": false},
        {"id": "bn2", "type": "batch_norm"},
        {"id": "sum", "type": "add", "activation": "relu", "from": ["in", "bn2"]}])")});
    all.back().node.properties["repeat"] = 2;
    all.push_back(
        {"Stages", "U-Net stage", BlockKind::group,
         "Halves the size, filters at twice the width, doubles the size again and joins its input. "
         "It keeps a shape of even sizes. Put another after its middle for each further level.",
         group_of("unet", R"([
        {"id": "down", "type": "max_pool", "kernel": 2},
        {"id": "middle", "type": "conv", "channels": "in*2", "kernel": 3, "padding": "same", "activation": "relu"},
        {"id": "up", "type": "conv_transpose", "channels": "in", "kernel": 2, "stride": 2},
        {"id": "skip", "type": "concat", "from": ["in", "up"]},
        {"id": "mix", "type": "conv", "channels": "in", "kernel": 3, "padding": "same", "activation": "relu"}])")});
}

constexpr std::string_view attention_branch = R"(
    {"id": "norm1", "type": "layer_norm"},
    {"id": "attend", "type": "attention", "heads": 4})";

constexpr std::string_view mlp_branch = R"(
    {"id": "norm2", "type": "layer_norm"},
    {"id": "up", "type": "dense", "features": "in*4", "per_position": true, "activation": "gelu"},
    {"id": "down", "type": "dense", "features": "in", "per_position": true})";

void add_transformers(std::vector<Preset>& all) {
    all.push_back({"Stages", "Transformer block", BlockKind::group,
                   "Attention and then an MLP, each after a layer norm and added to its input. For "
                   "a language model, make the attention causal.",
                   group_of("transformer", fmt::format(R"([{},
        {{"id": "sum1", "type": "add", "from": ["in", "attend"]}}, {},
        {{"id": "sum2", "type": "add", "from": ["sum1", "down"]}}])",
                                                       attention_branch, mlp_branch))});
    all.push_back({"Stages", "Reversible transformer", BlockKind::reversible,
                   "A transformer block whose repeats store no activations: F is the attention, "
                   "and G the MLP. Each works on half of the channels.",
                   Node{.id = "transformer",
                        .type = "reversible",
                        .lists = {{"f", parse_list(fmt::format("[{}]", attention_branch))},
                                  {"g", parse_list(fmt::format("[{}]", mlp_branch))}}}});
}

/// After the plain block, which is a ReLU.
void add_activations(std::vector<Preset>& all) {
    auto place = std::ranges::find_if(
        all, [](const Preset& preset) { return preset.node.type == "activation"; });
    const Preset plain = *place;
    for (const auto& [function, title] : {std::pair{"leaky_relu", "Leaky ReLU"},
                                          {"gelu", "GELU"},
                                          {"silu", "SiLU"},
                                          {"sigmoid", "Sigmoid"},
                                          {"tanh", "Tanh"}}) {
        place = all.insert(place + 1, variant_of("activation", plain.section, title, plain.help,
                                                 {{"function", function}}));
        place->node.id = function;
    }
}

std::vector<Preset> make_presets() {
    std::vector<Preset> all;
    const auto add_plain = [&](const auto& is_wanted) {
        for (const Block& block : catalogue()) {
            if (is_wanted(block.kind)) {
                all.push_back(plain_preset(block));
            }
        }
    };
    add_plain([](BlockKind kind) { return kind == BlockKind::terminal; });
    add_lazy(all);
    add_cached(all);
    add_depthwise(all);
    add_plain([](BlockKind kind) { return kind == BlockKind::reversible; });
    add_affine(all);
    add_stages(all);
    add_transformers(all);
    add_plain([](BlockKind kind) {
        return kind != BlockKind::terminal && kind != BlockKind::reversible;
    });
    add_activations(all);
    return all;
}

}  // namespace

const std::vector<Preset>& presets() {
    static const std::vector<Preset> all = make_presets();
    return all;
}

}  // namespace tidemark
