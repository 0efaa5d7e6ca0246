#include "engine/interop/onnx/graph.h"

#include <algorithm>
#include <set>

namespace tidemark::interop {

void drop_unused(OnnxGraph& graph) {
    std::set<std::string> needed;
    for (const OnnxPort& output : graph.outputs) {
        needed.insert(output.name);
    }
    const auto is_needed = [&](const std::string& name) {
        return !name.empty() && needed.contains(name);
    };

    std::vector<OnnxNode> kept;
    std::ranges::reverse(graph.nodes);
    for (OnnxNode& node : graph.nodes) {
        if (std::ranges::any_of(node.outputs, is_needed)) {
            needed.insert(node.inputs.begin(), node.inputs.end());
            kept.push_back(std::move(node));
        }
    }
    std::ranges::reverse(kept);
    graph.nodes = std::move(kept);
    std::erase_if(graph.constants, [&](const auto& entry) { return !is_needed(entry.first); });
}

}  // namespace tidemark::interop
