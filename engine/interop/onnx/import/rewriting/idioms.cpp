#include "engine/interop/onnx/import/rewriting/idioms.h"

#include <algorithm>

#include "engine/interop/onnx/import/attributes.h"
#include "engine/interop/onnx/import/rewriting/idiom.h"

namespace tidemark::interop {

namespace {

std::vector<Idiom> all_idioms() {
    std::vector<Idiom> idioms = activation_idioms();
    std::ranges::move(norm_idioms(), std::back_inserter(idioms));
    std::ranges::move(layer_idioms(), std::back_inserter(idioms));
    return idioms;
}

/// Changes the node to the first idiom that ends in it.
void condense_node(OnnxNode& node, OnnxGraph& graph, Allowance& allowance,
                   const PatternMatcher& matcher) {
    static const std::vector<Idiom> idioms = all_idioms();
    for (const auto& [pattern, condense] : idioms) {
        const std::optional<Captures> tensors = matcher.match(pattern, node.outputs.front());
        if (Condensed one =
                tensors ? condense({graph, allowance, matcher, node, *tensors}) : std::nullopt) {
            one->name = node.name;
            one->outputs = node.outputs;
            node = std::move(*one);
            return;
        }
    }
}

}  // namespace

void condense_idioms(OnnxGraph& graph, Allowance& allowance) {
    PatternMatcher matcher(graph.constants);
    for (OnnxNode& node : graph.nodes) {
        try {
            check_attributes(node);  // none may be lost in an idiom
            matcher.show(node);
            condense_node(node, graph, allowance, matcher);
        } catch (const InputError&) {
            continue;  // the walk over the graph judges the node as it is
        }
        allowance.check(node);
    }
    drop_unused(graph);
}

}  // namespace tidemark::interop
