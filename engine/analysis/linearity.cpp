#include "engine/analysis/linearity.h"

#include <algorithm>
#include <array>

#include "engine/model/edits.h"

namespace tidemark {

namespace {

struct LinearLayers {
    /// Their paths.
    std::vector<std::string> blocks;
    bool has_nonlinearity = false;
};

void collect_layers(const Graph& graph, const std::string& prefix, LinearLayers& found) {
    constexpr std::array linear{"dense", "conv", "conv_transpose", "depthwise_conv"};
    constexpr std::array nonlinear{"activation", "softmax", "multiply", "attention"};
    const auto states = [](const Node& node, const char* key, const char* usual) {
        return node.properties.contains(key) && node.properties.at(key) != usual;
    };
    for (const Node& node : graph.nodes) {
        if (node.is_bypassed()) {
            continue;
        }
        if (std::ranges::count(linear, node.type) > 0) {
            found.blocks.push_back(prefix + node.id);
        }
        found.has_nonlinearity =
            found.has_nonlinearity || std::ranges::count(nonlinear, node.type) > 0 ||
            node.type.starts_with("lstm") || states(node, "activation", "none") ||
            states(node, "coupling", "additive");
        for (const auto& [key, list] : node.lists) {
            collect_layers(list, list_prefix(prefix + node.id, key), found);
        }
    }
}

}  // namespace

std::optional<Fix> find_missing_activation(const Model& model) {
    LinearLayers layers;
    collect_layers(model.graph, "", layers);
    if (layers.has_nonlinearity || layers.blocks.size() < 2) {
        return std::nullopt;
    }
    Fix fix{"Give it a ReLU", layers.blocks.front(), model};
    const NodePlace place = locate(model.graph, fix.block).value_or(NodePlace{});
    find_list(fix.model.graph, place.list)->find(place.id)->properties["activation"] = "relu";
    return fix;
}

}  // namespace tidemark
