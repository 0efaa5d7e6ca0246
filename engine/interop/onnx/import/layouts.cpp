#include "engine/interop/onnx/import/layouts.h"

#include <algorithm>
#include <numeric>

#include "engine/interop/onnx/import/constants.h"
#include "engine/interop/onnx/import/idioms.h"
#include "engine/interop/onnx/import/operators.h"

namespace tidemark::interop {

namespace {

bool is_among(std::string_view op, std::initializer_list<std::string_view> ops) {
    return std::ranges::count(ops, op) > 0;
}

/// An order of a sample's axes, as one of a batch's.
Shape keeping_batch(Shape order) {
    for (std::int64_t& axis : order) {
        ++axis;
    }
    return with_batch(0, order);
}

/// Where an axis of a channels-last batch lies once its channels are first.
std::int64_t moved_axis(std::int64_t axis, std::size_t sample_rank) {
    return keeping_batch(to_channels_last(sample_rank))[place_of_axis(axis, sample_rank + 1)];
}

/// Replaces a list that may be an attribute or the second input.
void restate_list(OnnxNode& node, const std::string& name, const Shape& list) {
    node.attributes[name] = list;
    if (node.inputs.size() > 1) {
        node.inputs[1].clear();
    }
}

void transpose_constants(OnnxNode& node, KnownTensors& known, std::size_t sample_rank) {
    for (std::string& input : node.inputs) {
        const auto found = known.constants.find(input);
        if (found != known.constants.end() && found->second.shape.size() <= sample_rank + 1) {
            Constant whole = found->second;
            whole.shape.insert(whole.shape.begin(), sample_rank + 1 - whole.shape.size(), 1);
            input += " (channels first)";
            known.constants[input] =
                transposed(whole, keeping_batch(to_channels_first(sample_rank)));
        }
    }
}

/// What does to channels-first signals as the node does to channels-last ones, if anything.
std::optional<OnnxNode> for_channels_first(const NodeView& view, KnownTensors& known,
                                           std::size_t rank) {
    OnnxNode node = view.node;
    if (is_among(node.op, {"Add", "Sub", "Mul", "Div"})) {
        transpose_constants(node, known, rank);
    } else if (node.op == "Concat") {
        node.attributes["axis"] = moved_axis(node.integer("axis", 1), rank);
    } else if (node.op == "ReduceMean") {
        Shape axes = list_operand(node, "axes", view.optional_constant(1));
        std::ranges::transform(axes, axes.begin(),
                               [&](std::int64_t axis) { return moved_axis(axis, rank); });
        restate_list(node, "axes", axes);
    } else if (node.op == "Pad") {
        Shape pads = list_operand(node, "pads", view.optional_constant(1));
        if (pads.size() != 2 * (rank + 1)) {
            return std::nullopt;
        }
        const auto after = pads.begin() + std::ssize(pads) / 2;
        std::rotate(pads.begin() + 1, after - 1, after);
        std::rotate(after + 1, pads.end() - 1, pads.end());
        restate_list(node, "pads", pads);
    } else if (!is_among(node.op, {"Clip", "Dropout", "Gelu", "LeakyRelu", "Relu", "Sigmoid",
                                   "Tanh", silu_operator})) {
        return std::nullopt;
    }
    return node;
}

/// A softmax may still be copied, or lose and gain axes of size 1 after its channels.
Signal import_after_softmax(const NodeView& view) {
    const Signal& x = view.signal();
    if (!x.channels_last &&
        is_among(view.node.op, {"Flatten", "Reshape", "Squeeze", "Unsqueeze"})) {
        if (Signal y = find_operator(view.node.op)(view); y.shape.front() == x.shape.front()) {
            return y;
        }
    }
    reject("it reads a Softmax, which Tidemark has only as the model's last step");
}

}  // namespace

bool takes_channels_last(const OnnxGraph& graph, std::size_t sample_rank) {
    const auto first = std::ranges::find_if(graph.nodes, [](const OnnxNode& node) {
        return is_among(node.op, {"Transpose", "Conv", "ConvTranspose", "MaxPool", "AveragePool"});
    });
    return first != graph.nodes.end() && first->attributes.contains("perm") &&
           first->attributes.at("perm") == Attribute(keeping_batch(to_channels_first(sample_rank)));
}

Signal import_in_any_layout(const OnnxNode& node, KnownTensors& known, ModelBuilder& model) {
    const NodeView view{node, known, model};
    const OperatorImport import_node = find_operator(node.op);
    if (is_among(node.op, {"Cast", "CastLike", "Identity", "Transpose"})) {
        return import_node(view);
    }
    std::vector<Signal*> signals;
    for (const std::string& input : node.inputs) {
        if (const auto found = known.signals.find(input); found != known.signals.end()) {
            signals.push_back(&found->second);
        }
    }
    if (std::ranges::any_of(signals, &Signal::is_softmax)) {
        return import_after_softmax(view);
    }
    if (node.op == "Softmax") {
        return import_node(view);
    }
    const std::size_t rank = signals.front()->shape.size();
    if (std::ranges::all_of(signals, [&](const Signal* x) {
            return x->channels_last && x->shape.size() == rank;
        })) {
        if (const std::optional<OnnxNode> restated = for_channels_first(view, known, rank)) {
            Signal y = import_node({*restated, known, model});
            y.channels_last = y.shape.size() > 1;
            return y;
        }
    }
    for (Signal* x : signals) {
        const bool exclusive = x->exclusive;
        *x = model.in_stated_order(*x);
        x->exclusive = exclusive;
    }
    return import_node(view);
}

Signal import_transpose(const NodeView& view) {
    Signal x = view.signal();
    const std::size_t rank = x.shape.size();
    Shape unchanged(rank);
    std::iota(unchanged.begin(), unchanged.end(), 0);
    const Shape stated = view.node.attribute("perm", Shape{});
    if (!std::ranges::is_permutation(stated, keeping_batch(unchanged)) || stated.front() != 0) {
        reject("Tidemark keeps the batch as the first axis, and needs a 'perm' for all of them");
    }
    const Shape held = x.channels_last ? to_channels_last(rank) : unchanged;
    Shape order;
    for (const std::int64_t axis : without_batch(stated)) {
        order.push_back(held[axis - 1]);
    }
    if (order == unchanged || order == to_channels_last(rank)) {
        x.channels_last = order != unchanged;
        return x;
    }
    if (x.is_softmax) {
        reject("it reads a Softmax, which Tidemark has only as the model's last step");
    }
    return view.model.add(view.name(), "permute", {{"order", PropertyValue(order)}}, {x});
}

Signal import_softmax(const NodeView& view) {
    // Before opset 13 it is over all axes from the one that it names.
    const bool is_early = view.node.opset < 13;
    const Shape shape = with_batch(view.known.batch, view.signal().stated_shape());
    const std::size_t axis =
        place_of_axis(view.node.integer("axis", is_early ? 1 : -1), shape.size());
    const bool is_one_axis =
        !is_early || element_count({shape.begin() + static_cast<std::ptrdiff_t>(axis),
                                    shape.end()}) == shape[axis];
    if (!is_one_axis || (axis != 1 && axis + 1 != shape.size())) {
        reject("its 'axis' is not the channels alone, which are the first or the last of a sample");
    }
    Signal y = axis == 1 ? view.model.in_stated_order(view.signal())
                         : view.model.with_channels_last(view.signal());
    y.is_softmax = true;
    return y;
}

}  // namespace tidemark::interop
