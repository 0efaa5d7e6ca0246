#include "engine/compiler/freeze.h"

#include <algorithm>

#include <fmt/core.h>

#include "engine/compiler/compile.h"

namespace tidemark {
namespace {

void resolve(Graph& graph, const std::string& prefix, const Lowering& lowering) {
    std::erase_if(graph.nodes, [&](const Node& node) {
        const auto facts = lowering.nodes.find(prefix + node.id);
        return facts == lowering.nodes.end() || !facts->second.used;
    });
    for (Node& node : graph.nodes) {
        for (const auto& [name, value] : lowering.nodes.at(prefix + node.id).resolved) {
            node.properties[name] = value;
        }
        for (auto& [key, list] : node.lists) {
            resolve(list, list_prefix(prefix + node.id, key), lowering);
        }
    }
}

bool suits(const Normalization& normalization, std::int64_t channels) {
    const auto is_positive = [](float deviation) { return deviation > 0; };
    return normalization.mean.size() == normalization.deviation.size() &&
           (normalization.mean.empty() || std::ssize(normalization.mean) == channels) &&
           std::ranges::all_of(normalization.deviation, is_positive);
}

}  // namespace

Model freeze(const Model& model, const DataFacts* data) {
    const Lowering lowering = analyze(model, data);
    reject_errors(lowering.diagnostics);
    Model frozen = model;
    resolve(frozen.graph, "", lowering);
    Frozen record = model.frozen.value_or(Frozen{});
    record.blocks = lowering.blocks;
    if (data != nullptr) {
        record.normalization = data->normalization;
        record.classes = data->classes;
    }
    frozen.frozen = std::move(record);
    return frozen;
}

void check_frozen(const Frozen& frozen, Lowering& lowering) {
    const auto [recorded, actual] = std::ranges::mismatch(frozen.blocks, lowering.blocks);
    if (recorded != frozen.blocks.end() || actual != lowering.blocks.end()) {
        lowering.diagnostics.push_back(
            {Severity::error, (actual != lowering.blocks.end() ? actual->id : recorded->id),
             "its shapes or weights are not those that 'frozen' records; to change a frozen "
             "model, remove that section"});
    }
    const std::int64_t channels = lowering.program.shape(lowering.ports.input).at(1);
    if (!suits(frozen.normalization, channels)) {
        lowering.diagnostics.push_back(
            {Severity::error, "",
             fmt::format("'frozen' needs a mean and a positive std for each of the input's {} "
                         "channels",
                         channels)});
    }
}

}  // namespace tidemark
