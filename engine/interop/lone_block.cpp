#include "engine/interop/lone_block.h"

#include <algorithm>

#include "engine/compiler/frontend/lower.h"
#include "engine/support/error.h"

namespace tidemark::interop {

LoneBlock lower_alone(Node node, const std::vector<LoneSource>& sources) {
    Model model;
    std::vector<Node>& nodes = model.graph.nodes;
    node.id = "block";
    node.sources.clear();
    // Its layers are the same either way.
    node.properties.erase("frozen");
    node.properties.erase("lr_factor");
    for (const auto& [shape, kind] : sources) {
        const std::string id = fmt::format("source{}", node.sources.size());
        if (kind == LoneSource::Kind::padded) {
            nodes.push_back(
                {.id = id + "-ids",
                 .type = "input",
                 .properties = {{"shape", PropertyValue(Shape{shape.back()})}, {"tokens", true}}});
            nodes.push_back({.id = id,
                             .type = "embedding",
                             .sources = {id + "-ids"},
                             .properties = {{"vocabulary", 1}, {"features", shape.front()}}});
        } else {
            nodes.push_back({.id = id,
                             .type = "input",
                             .properties = {{"shape", PropertyValue(shape)},
                                            {"tokens", kind == LoneSource::Kind::tokens}}});
        }
        node.sources.push_back(id);
    }
    nodes.push_back(node);
    nodes.push_back(
        {.id = "output", .type = "output", .sources = {node.id}, .properties = {{"loss", "mse"}}});

    Lowering lowering = lower(model, nullptr, Mode::training, 2);
    if (!lowering.diagnostics.empty()) {
        throw InputError(lowering.diagnostics.front().message);
    }

    LoneBlock block{.program = std::move(lowering.program),
                    .output = lowering.signature.only_output().prediction,
                    .positions = std::move(lowering.positions)};
    for (const std::string& source : node.sources) {
        block.inputs.push_back(lowering.signature.block_outputs.at(source));
    }
    const std::string prefix = node.id + ".";
    for (Value& value : block.program.values) {
        if (is_weight(value.role) && value.name.starts_with(prefix)) {
            value.name.erase(0, prefix.size());
            block.weights[value.name] = value.type.shape;
        }
    }
    return block;
}

}  // namespace tidemark::interop
