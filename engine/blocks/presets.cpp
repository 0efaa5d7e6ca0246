#include "engine/blocks/presets.h"

#include "engine/blocks/catalogue.h"
#include "engine/model/model_file.h"

namespace tidemark {

namespace {

Node group_of(std::string id, std::string_view nodes) {
    return {.id = std::move(id), .type = "group", .lists = {{"nodes", parse_list(nodes)}}};
}

std::vector<Preset> make_presets() {
    std::vector<Preset> all;
    for (const Block& block : catalogue()) {
        all.push_back({block.title, block.kind, block.help, new_node(block)});
    }
    all.push_back({"Depthwise separable", BlockKind::group,
                   "A depthwise convolution, then a pointwise one, each with a batch norm and "
                   "ReLU. It keeps its input's shape.",
                   group_of("separable", R"([
        {"id": "dw", "type": "depthwise_conv", "kernel": 3, "padding": "same", "bias": false},
        {"id": "bn1", "type": "batch_norm", "activation": "relu"},
        {"id": "mix", "type": "conv", "channels": "in", "kernel": 1, "bias": false},
        {"id": "bn2", "type": "batch_norm", "activation": "relu"}])")});
    all.push_back({"Inverted residual", BlockKind::group,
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
    return all;
}

}  // namespace

const std::vector<Preset>& presets() {
    static const std::vector<Preset> all = make_presets();
    return all;
}

}  // namespace tidemark
