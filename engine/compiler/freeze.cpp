#include "engine/compiler/freeze.h"

#include <algorithm>

#include <fmt/core.h>

#include "engine/blocks/catalogue.h"
#include "engine/compiler/compile.h"
#include "engine/model/edits.h"

namespace tidemark {
namespace {

void drop_unused(Graph& graph, const std::string& prefix, const Lowering& lowering) {
    const auto is_unused = [&](const std::string& id) {
        const auto facts = lowering.nodes.find(prefix + id);
        return (id != list_input || !graph.is_nested()) &&
               (facts == lowering.nodes.end() || !facts->second.used);
    };
    std::erase_if(graph.nodes, [&](const Node& node) { return is_unused(node.id); });
    for (Node& node : graph.nodes) {
        std::erase_if(node.sources, is_unused);  // those of a block that only lends its weights
        for (auto& [key, list] : node.lists) {
            drop_unused(list, list_prefix(prefix + node.id, key), lowering);
        }
    }
}

void resolve(Graph& graph, const std::string& prefix, const Lowering& lowering) {
    for (Node& node : graph.nodes) {
        if (const auto facts = lowering.nodes.find(prefix + node.id);
            facts != lowering.nodes.end()) {
            for (const auto& [name, value] : facts->second.resolved) {
                node.properties[name] = value;
            }
        }
        for (auto& [key, list] : node.lists) {
            resolve(list, list_prefix(prefix + node.id, key), lowering);
        }
    }
}

void resolve(Graph& graph, const std::string& prefix, const WeightTypes& weights) {
    for (Node& node : graph.nodes) {
        for (auto& [key, list] : node.lists) {
            resolve(list, list_prefix(prefix + node.id + ".0", key), weights);
        }
        const auto weight = weights.find(prefix + node.id + ".weight");
        if (weight == weights.end() || weight->second.shape.size() < 2 ||
            !find_faults(node).empty()) {
            continue;
        }
        const Block& block = *find_block(node.type);
        const Shape& shape = weight->second.shape;
        for (auto& [name, value] : node.properties) {
            if (value == "auto") {
                value = block.outputs_of == nullptr
                            ? shape.front()
                            : block.outputs_of(shape, {block.properties, node.properties});
            }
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
    remove_nodes_if(frozen.graph, &Node::is_bypassed);
    drop_unused(frozen.graph, "", lowering);
    resolve_lazy_values(frozen.graph, lowering);
    Frozen record = model.frozen.value_or(Frozen{});
    record.blocks = lowering.blocks;
    if (data != nullptr) {
        record.normalization = data->normalization;
        if (!data->columns.empty()) {
            record.columns = data->columns;
        }
        if (data->fit != Fit::exact) {
            frozen.data["fit"] = data->fit == Fit::resize ? "resize" : "patches";
        }
        if (data->classes.size() > record.classes.size()) {  // new data may lack some classes
            record.classes = data->classes;
        }
    }
    frozen.frozen = std::move(record);
    return frozen;
}

void resolve_lazy_values(Graph& graph, const Lowering& lowering) {
    resolve(graph, "", lowering);
}

void resolve_from_weights(Graph& graph, const WeightTypes& weights) {
    resolve(graph, "", weights);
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
