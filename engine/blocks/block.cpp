#include "engine/blocks/block.h"

namespace tidemark {

std::string_view title_of(BlockKind kind) {
    switch (kind) {
    case BlockKind::terminal:
        return "Input and output";
    case BlockKind::dense:
        return "Dense";
    case BlockKind::convolution:
        return "Convolution";
    case BlockKind::normalization:
        return "Normalisation";
    case BlockKind::activation:
        return "Activation";
    case BlockKind::pooling:
        return "Pooling";
    case BlockKind::shape:
        return "Shape";
    case BlockKind::merge:
        return "Merge";
    case BlockKind::group:
        return "Nesting";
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
    for (const std::string_view list : block.lists) {
        node.lists.emplace(list, Graph{.result = std::string(list_input)});
    }
    return node;
}

}  // namespace tidemark
