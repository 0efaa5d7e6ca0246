#include "engine/interop/onnx/export/network.h"

#include <algorithm>

#include "engine/interop/onnx/export/translation.h"
#include "engine/model/data_settings.h"
#include "engine/model/property_text.h"
#include "engine/support/json.h"

namespace tidemark::interop {

namespace {

/// The network for one size of input.
struct Sized {
    Shape input;
    Shape output;
    OnnxGraph graph;
};

/// Empty if the network, with its weights, cannot take that input.
std::optional<Sized> translate_for(const Snapshot& snapshot, const Shape& input) {
    Model model = snapshot.model;
    std::ranges::find(model.graph.nodes, "input", &Node::type)->properties["shape"] =
        PropertyValue(input);
    const Lowering lowering = lower(model, nullptr, Mode::prediction, 1);
    if (has_errors(lowering.diagnostics) ||
        !std::ranges::equal(lowering.blocks, snapshot.record.blocks, {}, &BlockInfo::weights,
                            &BlockInfo::weights)) {
        return std::nullopt;
    }
    return Sized{input,
                 lowering.signature.only_output().format.shape_for(without_batch(
                     lowering.program.shape(lowering.signature.only_output().prediction))),
                 translate(lowering, snapshot)};
}

/// An axis is free if another size on it gives the very same graph. Twice the size suits strides
/// that divide it, and 64 more suits those that leave a rest.
std::optional<Sized> vary_axis(const Snapshot& snapshot, const Sized& stated, std::size_t axis) {
    for (const std::int64_t growth : {stated.input[axis], std::int64_t{64}}) {
        Shape input = stated.input;
        input[axis] += growth;
        if (auto other = translate_for(snapshot, input); other && other->graph == stated.graph) {
            return other;
        }
    }
    return std::nullopt;
}

std::string axis_name(std::size_t axis, std::size_t rank) {
    constexpr std::array names{"width", "height", "depth"};
    if (axis == 0) {
        return "channels";
    }
    return rank == 2 ? "length" : names.at(rank - 1 - axis);
}

/// Those of the input, then those of the output, without the batch.
std::array<std::vector<OnnxAxis>, 2> find_axes(const Snapshot& snapshot, const Sized& stated) {
    std::vector<OnnxAxis> input(stated.input.begin(), stated.input.end());
    std::vector<OnnxAxis> output(stated.output.begin(), stated.output.end());
    for (std::size_t axis = 1; axis < input.size(); ++axis) {
        const std::optional<Sized> other = vary_axis(snapshot, stated, axis);
        if (!other) {
            continue;
        }
        input[axis] = axis_name(axis, input.size());
        for (std::size_t place = 0; place < output.size(); ++place) {
            // A name of its own, as the sizes may be equal for these two inputs and not for all.
            if (other->output[place] != stated.output[place]) {
                output[place] = "output_" + axis_name(place, output.size());
            }
        }
    }
    return {input, output};
}

}  // namespace

OnnxGraph to_onnx(const Snapshot& snapshot) {
    std::optional<Sized> stated = translate_for(snapshot, snapshot.input);
    if (!stated) {
        throw std::logic_error("a frozen model does not take its own input");
    }
    auto [input_axes, output_axes] = find_axes(snapshot, *stated);
    input_axes.emplace(input_axes.begin(), "batch");
    output_axes.emplace(output_axes.begin(), "batch");

    OnnxGraph graph = std::move(stated->graph);
    graph.name = snapshot.model.name.empty() ? "network" : snapshot.model.name;
    graph.inputs.front().axes = input_axes;
    graph.outputs.front().axes = output_axes;
    graph.metadata.emplace(input_shape_key, one_line(snapshot.input));
    graph.metadata.emplace(classes_key, one_line(snapshot.description.classes));
    Json preparation;
    for (const auto& [name, value] : DataSettings(snapshot.model).images.settled) {
        if (find_spec(preparation_specs(), name) != nullptr) {
            preparation[name] = to_json_value(value);
        }
    }
    if (!preparation.empty()) {
        graph.metadata.emplace(preparation_key, one_line(preparation));
    }
    if (const DataDescription& description = snapshot.description; !description.columns.empty()) {
        graph.inputs.front().is_double = snapshot.takes_doubles();
        graph.metadata.emplace("columns", one_line(describe_as_json(description).at("columns")));
        graph.metadata.emplace("target", to_json_text(target_names(description.target_columns)));
    }
    for (const auto& [name, tensor] : snapshot.weights) {
        graph.constants[name] = {tensor.shape(),
                                 std::vector(tensor.floats().begin(), tensor.floats().end())};
    }
    drop_unused(graph);  // an LSTM reads reordered copies
    return graph;
}

}  // namespace tidemark::interop
