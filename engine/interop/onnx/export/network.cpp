#include "engine/interop/onnx/export/network.h"

#include <algorithm>

#include "engine/interop/onnx/export/translation.h"
#include "engine/model/data_settings.h"
#include "engine/model/property_text.h"
#include "engine/support/json.h"

namespace tidemark::interop {

namespace {

/// The network for one size of each input.
struct Sized {
    std::vector<Shape> inputs;
    std::vector<Shape> outputs;
    OnnxGraph graph;
};

/// Empty if the network, with its weights, cannot take those inputs.
std::optional<Sized> translate_for(const Snapshot& snapshot, const std::vector<Shape>& inputs) {
    Model model = snapshot.model;
    for (std::size_t place = 0; place < inputs.size(); ++place) {
        model.graph.find(snapshot.inputs[place].name)->properties["shape"] =
            PropertyValue(inputs[place]);
    }
    const Lowering lowering = lower(model, nullptr, Mode::prediction, 1);
    if (has_errors(lowering.diagnostics) ||
        !std::ranges::equal(lowering.blocks, snapshot.record.blocks, {}, &BlockInfo::weights,
                            &BlockInfo::weights)) {
        return std::nullopt;
    }
    Sized sized{inputs, {}, translate(lowering, snapshot)};
    for (const ModelOutput& output : lowering.signature.outputs) {
        sized.outputs.push_back(
            output.format.shape_for(without_batch(lowering.program.shape(output.prediction))));
    }
    return sized;
}

/// An axis is free if another size on it gives the very same graph. Twice the size suits strides
/// that divide it, and 64 more suits those that leave a rest. Tokens may be limited to fewer.
std::optional<Sized> vary_axis(const Snapshot& snapshot, const Sized& stated, std::size_t place,
                               std::size_t axis) {
    const std::int64_t size = stated.inputs[place][axis];
    for (const std::int64_t varied :
         {2 * size, snapshot.inputs[place].takes_tokens() && size > 1 ? size - 1 : size + 64}) {
        std::vector<Shape> inputs = stated.inputs;
        inputs[place][axis] = varied;
        if (auto other = translate_for(snapshot, inputs); other && other->graph == stated.graph) {
            return other;
        }
    }
    return std::nullopt;
}

std::string axis_name(std::size_t axis, std::size_t rank) {
    constexpr std::array names{"width", "height", "depth"};
    if (axis == 0 && rank > 1) {
        return "channels";
    }
    return rank <= 2 ? "length" : names.at(rank - 1 - axis);
}

void set_axes(std::vector<OnnxPort>& ports, const std::vector<Shape>& shapes) {
    for (std::size_t place = 0; place < ports.size(); ++place) {
        ports[place].axes.assign(shapes[place].begin(), shapes[place].end());
        ports[place].axes.emplace(ports[place].axes.begin(), "batch");
    }
}

/// Names the axes of the outputs that differ in `other`. Each gets a name of its own, as the sizes
/// may be equal for these two inputs and not for all.
void free_outputs(OnnxGraph& graph, const Sized& stated, const Sized& other) {
    for (std::size_t place = 0; place < graph.outputs.size(); ++place) {
        const Shape& shape = stated.outputs[place];
        for (std::size_t axis = 0; axis < shape.size(); ++axis) {
            if (other.outputs[place][axis] != shape[axis]) {
                graph.outputs[place].axes[axis + 1] =
                    graph.outputs[place].name + "_" + axis_name(axis, shape.size());
            }
        }
    }
}

OnnxGraph with_ports(const Snapshot& snapshot, const Sized& stated) {
    OnnxGraph graph = stated.graph;
    set_axes(graph.inputs, stated.inputs);
    set_axes(graph.outputs, stated.outputs);
    for (std::size_t place = 0; place < graph.inputs.size(); ++place) {
        OnnxPort& port = graph.inputs[place];
        port.is_float = !snapshot.inputs[place].takes_tokens();
        port.is_double = snapshot.inputs[place].takes_doubles();
        const std::size_t rank = stated.inputs[place].size();
        for (std::size_t axis = port.is_float ? 1 : 0; axis < rank; ++axis) {
            if (const std::optional<Sized> other = vary_axis(snapshot, stated, place, axis)) {
                port.axes[axis + 1] =
                    (graph.inputs.size() > 1 ? port.name + "_" : "") + axis_name(axis, rank);
                free_outputs(graph, stated, *other);
            }
        }
    }
    return graph;
}

}  // namespace

OnnxGraph to_onnx(const Snapshot& snapshot) {
    std::vector<Shape> shapes(snapshot.inputs.size());
    std::ranges::transform(snapshot.inputs, shapes.begin(),
                           [](const InputPort& input) { return input.type.shape; });
    const std::optional<Sized> stated = translate_for(snapshot, shapes);
    if (!stated) {
        throw std::logic_error("a frozen model does not take its own input");
    }
    OnnxGraph graph = with_ports(snapshot, *stated);
    graph.name = snapshot.model.name.empty() ? "network" : snapshot.model.name;
    graph.metadata.emplace(input_shape_key, one_line(shapes.front()));
    for (const auto& [name, answer] :
         snapshot.has_several_ports() ? snapshot.outputs : std::vector<OutputPort>()) {
        graph.metadata.emplace(fmt::format("{}.{}", name, classes_key), one_line(answer.classes));
    }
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
    if (const InputPort* table = snapshot.table_input()) {
        const DataDescription& description = table->description;
        graph.metadata.emplace("columns", one_line(describe_as_json(description).at("columns")));
        graph.metadata.emplace("target", to_json_text(target_names(description.target_columns)));
    }
    return graph;
}

}  // namespace tidemark::interop
