#include "engine/interop/onnx/graph.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace tidemark::interop {

std::vector<float> Constant::floats() const {
    return std::visit([](const auto& own) { return std::vector<float>(own.begin(), own.end()); },
                      values);
}

std::vector<std::int64_t> Constant::integers() const {
    if (is_integer()) {
        return std::get<std::vector<std::int64_t>>(values);
    }
    std::vector<std::int64_t> converted;
    for (const float value : std::get<std::vector<float>>(values)) {
        converted.push_back(std::isnan(value)
                                ? 0
                                : static_cast<std::int64_t>(std::clamp(value, -0x1p62f, 0x1p62f)));
    }
    return converted;
}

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
