#include "engine/compiler/frontend/freeze.h"

#include <algorithm>

#include <fmt/core.h>

#include "engine/blocks/catalogue.h"
#include "engine/compiler/compile.h"
#include "engine/model/edits.h"

namespace tidemark {
namespace {

void drop_unused(Graph& graph, const std::string& prefix, const Lowering& lowering) {
    const auto is_unused = [&](const std::string& id) {
        const auto info = lowering.nodes.find(prefix + id);
        return (id != list_input || !graph.is_nested()) &&
               (info == lowering.nodes.end() || !info->second.used);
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
        if (const auto info = lowering.nodes.find(prefix + node.id); info != lowering.nodes.end()) {
            for (const auto& [name, value] : info->second.resolved) {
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
        if (node.type == "embedding" || node.type == "position_embedding") {
            node.properties.try_emplace(node.type == "embedding" ? "vocabulary" : "positions",
                                        shape.front());
        }
        for (auto& [name, value] : node.properties) {
            if (value == "auto") {
                value = block.outputs_of == nullptr
                            ? shape.front()
                            : block.outputs_of(shape, {block.properties, node.properties});
            }
        }
    }
}

}  // namespace

Model freeze(const Model& model, const DataSpec* data) {
    const Lowering lowering = analyze(model, data);
    reject_errors(lowering.diagnostics);
    const ValueId input = lowering.signature.inputs.front().value;
    Model frozen = model;
    frozen.weights = {};  // its own lie beside it
    remove_nodes_if(frozen.graph, &Node::is_bypassed);
    drop_unused(frozen.graph, "", lowering);
    resolve_lazy_values(frozen.graph, lowering);
    frozen.frozen = Frozen{lowering.blocks};
    frozen.description = model.description.value_or(
        DataDescription{.input = without_batch(lowering.program.shape(input))});
    if (data != nullptr) {
        // Data that names fewer classes than the model has takes none of its names away.
        std::vector<std::string> known = std::move(frozen.description->classes);
        frozen.description = data->description;
        if (model.frozen && known.size() > data->description.classes.size()) {
            frozen.description->classes = std::move(known);
        }
    }
    return frozen;
}

void renew_frozen_record(Model& model) {
    if (!model.frozen) {
        return;
    }
    Lowering lowering = lower(model, nullptr, Mode::prediction, 1);
    if (has_errors(lowering.diagnostics)) {
        model.frozen.reset();  // it needs its data again, or has a mistake that is to be told
    } else {
        model.frozen->blocks = std::move(lowering.blocks);
    }
}

void resolve_lazy_values(Graph& graph, const Lowering& lowering) {
    resolve(graph, "", lowering);
}

void resolve_from_weights(Graph& graph, const WeightTypes& weights) {
    resolve(graph, "", weights);
}

void check_frozen(const Frozen& frozen, const DataDescription& description, Lowering& lowering) {
    const auto [recorded, actual] = std::ranges::mismatch(frozen.blocks, lowering.blocks);
    if (recorded != frozen.blocks.end() || actual != lowering.blocks.end()) {
        lowering.diagnostics.push_back(
            {Severity::error, (actual != lowering.blocks.end() ? actual->id : recorded->id),
             "its shapes or weights are not those that 'frozen' records; to change a frozen "
             "model, remove that section"});
    }
    const std::int64_t channels =
        lowering.program.shape(lowering.signature.inputs.at(0).value).at(1);
    if (const std::int64_t means = std::ssize(description.normalization.mean);
        means != 0 && means != channels) {
        lowering.diagnostics.push_back(
            {Severity::error, "",
             fmt::format("'frozen' needs a mean and a positive std for each of the input's {} "
                         "channels",
                         channels)});
    }
}

}  // namespace tidemark
