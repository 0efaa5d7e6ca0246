#include "engine/blocks/block.h"

#include <algorithm>

#include "engine/model/model_file.h"

namespace tidemark {
namespace {

void convert(Node& node, const Block& block) {
    Node fresh = new_node(block);
    for (const auto& [name, value] : node.properties) {
        const PropertySpec* spec = find_spec(block.properties, name);
        if (spec != nullptr && !find_fault(*spec, value)) {
            fresh.properties[name] = value;
        }
    }
    if (!fresh.lists.empty() && !node.lists.empty()) {
        fresh.lists.begin()->second = std::move(node.lists.begin()->second);
    }
    node.type = std::move(fresh.type);
    node.properties = std::move(fresh.properties);
    node.lists = std::move(fresh.lists);
    node.sources.resize(std::min(node.sources.size(), block.max_sources));
}

}  // namespace

std::string_view title_of(BlockKind kind) {
    switch (kind) {
    case BlockKind::terminal:
        return "Input and output";
    case BlockKind::dense:
        return "Dense";
    case BlockKind::convolution:
        return "Convolution";
    case BlockKind::recurrent:
        return "Recurrent";
    case BlockKind::attention:
        return "Attention and tokens";
    case BlockKind::normalization:
        return "Normalisation";
    case BlockKind::activation:
        return "Activation and dropout";
    case BlockKind::pooling:
        return "Pooling";
    case BlockKind::shape:
        return "Shape";
    case BlockKind::merge:
        return "Merge";
    case BlockKind::group:
        return "Groups";
    case BlockKind::reversible:
        return "Reversible";
    }
    return {};
}

Node new_node(const Block& block) {
    Node node{.id = std::string(block.type), .type = std::string(block.type)};
    for (const PropertySpec& spec : block.properties) {
        if (spec.initial) {
            node.properties.emplace(spec.name, *spec.initial);
        }
    }
    if (!block.lists.empty()) {
        node.lists.emplace(block.lists.front(), parse_list(block.first_nodes));
    }
    return node;
}

void replace_nodes_of_type(Graph& graph, std::string_view type, const Block& block) {
    for (Node& node : graph.nodes) {
        // Inner lists first: those that a new block brings with it are not to be searched.
        for (auto& [key, list] : node.lists) {
            replace_nodes_of_type(list, type, block);
        }
        if (node.type == type && type != block.type) {
            convert(node, block);
        }
    }
}

}  // namespace tidemark
