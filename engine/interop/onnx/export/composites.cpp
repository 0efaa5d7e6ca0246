#include "engine/interop/onnx/export/composites.h"

#include <algorithm>
#include <iterator>
#include <numbers>

namespace tidemark::interop {

namespace {

/// In a Reshape, the size that the input has on that axis.
constexpr std::int64_t same_size = 0;

Shape run_of_axes(std::int64_t first, std::int64_t count, std::int64_t step = 1) {
    Shape axes;
    for (std::int64_t index = 0; index < count; ++index) {
        axes.push_back(first + index * step);
    }
    return axes;
}

Shape inverse_of(const Shape& permutation) {
    Shape inverse(permutation.size());
    for (std::int64_t place = 0; place < std::ssize(permutation); ++place) {
        inverse[permutation[place]] = place;
    }
    return inverse;
}

/// From [N, C, H, f, W, f] to [N, C, f, f, H, W], for any number of spatial axes.
Shape factors_first(std::int64_t spatial) {
    Shape order{0, 1};
    for (const std::int64_t first : {3, 2}) {
        std::ranges::copy(run_of_axes(first, spatial, 2), std::back_inserter(order));
    }
    return order;
}

/// Gives `count` axes after `axis` this size; `axis` itself takes what is left.
std::string reshare(GraphBuilder& graph, const std::string& x, std::int64_t spatial,
                    std::int64_t axis, std::int64_t count, std::int64_t size) {
    Shape shape(2 + 2 * spatial, same_size);
    shape[axis] = -1;
    std::fill_n(shape.begin() + axis + 1, count, size);
    return graph.node("Reshape", {x, graph.integers("shape", shape)});
}

/// PyTorch's gates are i, f, c, o, and ONNX's i, o, f, c.
std::vector<float> in_onnx_gate_order(std::initializer_list<const Tensor*> tensors) {
    std::vector<float> values;
    for (const Tensor* tensor : tensors) {
        const std::size_t size = tensor->floats().size() / 4;
        for (const std::size_t gate : {0, 3, 1, 2}) {
            std::ranges::copy(tensor->floats().subspan(gate * size, size),
                              std::back_inserter(values));
        }
    }
    return values;
}

}  // namespace

std::string write_activation(GraphBuilder& graph, const std::string& x, ops::Function function) {
    switch (function) {
    case ops::Function::relu:
        return graph.node("Relu", {x});
    case ops::Function::relu6:
        return graph.node("Clip", {x, graph.scalar(0), graph.scalar(6)});
    case ops::Function::leaky_relu:
        return graph.node("LeakyRelu", {x}, {{"alpha", ops::leaky_relu_slope}});
    case ops::Function::gelu: {
        // As PyTorch spells it, which is the form that runtimes know to fuse.
        std::string y = graph.node("Div", {x, graph.scalar(std::numbers::sqrt2_v<float>)});
        y = graph.node("Add", {graph.node("Erf", {y}), graph.scalar(1)});
        return graph.node("Mul", {graph.node("Mul", {x, y}), graph.scalar(0.5f)});
    }
    case ops::Function::silu:
        return graph.node("Mul", {x, graph.node("Sigmoid", {x})});
    case ops::Function::sigmoid:
        return graph.node("Sigmoid", {x});
    case ops::Function::exp:
        return graph.node("Exp", {x});
    case ops::Function::rsqrt:
        return graph.node("Reciprocal", {graph.node("Sqrt", {x})});
    case ops::Function::gelu_tanh: {
        const std::string bend =
            graph.node("Mul", {graph.node("Mul", {x, x}), graph.scalar(ops::gelu_tanh_cubic)});
        const std::string slope = graph.node("Add", {bend, graph.scalar(ops::gelu_tanh_linear)});
        return graph.node("Mul", {x, graph.node("Sigmoid", {graph.node("Mul", {x, slope})})});
    }
    case ops::Function::hardswish:
        return graph.node("HardSwish", {x});
    case ops::Function::hardsigmoid:
        return graph.node("HardSigmoid", {x}, {{"alpha", 1.0f / 6}, {"beta", 0.5f}});
    case ops::Function::log_abs:
        return graph.node("Log", {graph.node("Abs", {x})});
    case ops::Function::tanh:
        return graph.node("Tanh", {x});
    }
    return {};
}

std::string by_channel(GraphBuilder& graph, const std::string& values, std::size_t rank) {
    const Shape axes = run_of_axes(1, static_cast<std::int64_t>(rank) - 2);
    return axes.empty() ? values : graph.node("Unsqueeze", {values, graph.integers("axes", axes)});
}

std::string write_group_norm(GraphBuilder& graph, const std::string& x, const ops::GroupNorm& op) {
    const auto for_each_group = [&](std::string_view purpose, float value) {
        return graph.constant(purpose, {{op.groups}, std::vector(op.groups, value)});
    };
    std::string y = graph.node("Reshape", {x, graph.integers("shape", {same_size, op.groups, -1})});
    y = graph.node("InstanceNormalization",
                   {y, for_each_group("ones", 1), for_each_group("zeros", 0)},
                   {{"epsilon", op.eps}});
    return graph.node("Reshape", {y, graph.node("Shape", {x})});
}

// ONNX's own SpaceToDepth orders the channels otherwise, and is for two axes only.
std::string write_space_to_depth(GraphBuilder& graph, const std::string& x, std::size_t rank,
                                 std::int64_t factor) {
    const auto spatial = static_cast<std::int64_t>(rank) - 2;
    std::string y =
        graph.node("Unsqueeze", {x, graph.integers("axes", run_of_axes(3, spatial, 2))});
    for (const std::int64_t axis : run_of_axes(2, spatial, 2)) {
        y = reshare(graph, y, spatial, axis, 1, factor);
    }
    y = graph.node("Transpose", {y}, {{"perm", factors_first(spatial)}});
    y = reshare(graph, y, spatial, 1, spatial, 1);
    return graph.node("Squeeze", {y, graph.integers("axes", run_of_axes(2, spatial))});
}

std::string write_depth_to_space(GraphBuilder& graph, const std::string& x, std::size_t rank,
                                 std::int64_t factor) {
    const auto spatial = static_cast<std::int64_t>(rank) - 2;
    if (spatial == 2) {
        return graph.node("DepthToSpace", {x}, {{"blocksize", factor}, {"mode", "CRD"}});
    }
    std::string y = graph.node("Unsqueeze", {x, graph.integers("axes", run_of_axes(2, spatial))});
    y = reshare(graph, y, spatial, 1, spatial, factor);
    y = graph.node("Transpose", {y}, {{"perm", inverse_of(factors_first(spatial))}});
    for (const std::int64_t axis : run_of_axes(2, spatial, 2)) {
        y = reshare(graph, y, spatial, axis, 1, 1);
    }
    return graph.node("Squeeze", {y, graph.integers("axes", run_of_axes(3, spatial, 2))});
}

// ONNX's LSTM takes [steps, sequences, channels]. Each position on another axis is a sequence.
std::string write_lstm(GraphBuilder& graph, const std::string& x, std::size_t rank,
                       const ops::LstmScan& op, const LstmWeights& weights) {
    const std::int64_t channels = weights.input.shape()[1];
    const std::int64_t hidden = weights.recurrent.shape()[1];
    const auto axis = static_cast<std::int64_t>(op.axis);
    Shape order = run_of_axes(2, static_cast<std::int64_t>(rank) - 2);
    std::erase(order, axis);
    order.insert(order.begin(), {axis, 0});
    order.push_back(1);

    const std::string steps = graph.node("Transpose", {x}, {{"perm", order}});
    const std::string states = graph.node(
        "LSTM",
        {graph.node("Reshape", {steps, graph.integers("shape", {same_size, -1, channels})}),
         graph.constant("W", {{1, 4 * hidden, channels}, in_onnx_gate_order({&weights.input})}),
         graph.constant("R", {{1, 4 * hidden, hidden}, in_onnx_gate_order({&weights.recurrent})}),
         graph.constant("B", {{1, 8 * hidden},
                              in_onnx_gate_order({&weights.input_bias, &weights.recurrent_bias})})},
        {{"hidden_size", hidden}, {"direction", op.reverse ? "reverse" : "forward"}});
    const std::string shape = graph.node(
        "Concat", {graph.node("Shape", {steps}, {{"end", -1}}), graph.integers("hidden", {hidden})},
        {{"axis", 0}});
    return graph.node("Transpose", {graph.node("Reshape", {states, shape})},
                      {{"perm", inverse_of(order)}});
}

std::string write_masked_lstm(GraphBuilder& graph, const std::string& x, const std::string& mask,
                              const ops::LstmScan& op, const LstmWeights& weights) {
    const std::int64_t gates = weights.input.shape()[0];
    const std::int64_t channels = weights.input.shape()[1];
    std::vector<float> widened;
    for (std::int64_t gate = 0; gate < gates; ++gate) {
        std::ranges::copy(weights.input.floats().subspan(gate * channels, channels),
                          std::back_inserter(widened));
        widened.push_back(weights.input_bias.floats()[gate] +
                          weights.recurrent_bias.floats()[gate]);
    }
    const Tensor zeros(weights.input_bias.type());
    const std::string joined =
        graph.node("Concat", {graph.node("Mul", {x, mask}), mask}, {{"axis", 1}});
    return write_lstm(graph, joined, 3, op,
                      {Tensor({gates, channels + 1}, widened), weights.recurrent, zeros, zeros});
}

std::string write_linear(GraphBuilder& graph, const std::vector<std::string>& operands,
                         std::size_t rank) {
    Shape channels_last = run_of_axes(0, static_cast<std::int64_t>(rank));
    std::rotate(channels_last.begin() + 1, channels_last.begin() + 2, channels_last.end());
    const std::string rows = graph.node("Transpose", {operands[0]}, {{"perm", channels_last}});
    std::string y = graph.node("MatMul", {rows, graph.node("Transpose", {operands[1]})});
    y = operands.size() > 2 ? graph.node("Add", {y, operands[2]}) : y;
    return graph.node("Transpose", {y}, {{"perm", inverse_of(channels_last)}});
}

}  // namespace tidemark::interop
