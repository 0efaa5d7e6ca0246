#include "engine/interop/onnx/export/translation.h"

#include <limits>
#include <numeric>

#include "engine/compiler/passes/dce.h"
#include "engine/data/transforms/scaling.h"
#include "engine/interop/dataflow.h"
#include "engine/interop/onnx/export/composites.h"
#include "engine/interop/onnx/export/sequences.h"
#include "engine/interop/window_sizes.h"
#include "engine/ir/decomposition.h"
#include "engine/ir/primitives.h"

namespace tidemark::interop {

namespace {

Attributes attributes_of(const Window& window) {
    Shape pads = sizes_of(window, &WindowAxis::pad_before);
    std::ranges::copy(sizes_of(window, &WindowAxis::pad_after), std::back_inserter(pads));
    return {{"kernel_shape", sizes_of(window, &WindowAxis::kernel)},
            {"strides", sizes_of(window, &WindowAxis::stride)},
            {"pads", pads}};
}

Attributes attributes_of(const ops::Conv& conv) {
    Attributes attributes = attributes_of(conv.window);
    attributes["dilations"] = sizes_of(conv.window, &WindowAxis::dilation);
    attributes["group"] = conv.groups;
    return attributes;
}

/// Any other op is exported as its decomposition.
using OnnxOps = Primitives::With<ops::ChannelScale>;

/// Writes the nodes of one instruction, and returns the name of its first output.
struct OpTranslator {
    GraphBuilder& graph;
    const Program& program;
    const Dataflow& flow;
    const ExportedWeights& weights;
    /// The tensor of each value so far.
    const std::vector<std::string>& tensors;
    const Instruction& instruction;

    std::vector<std::string> operands() const {
        std::vector<std::string> names;
        names.reserve(instruction.inputs.size());
        for (const ValueId value : instruction.inputs) {
            names.push_back(tensors[value]);
        }
        return names;
    }
    const std::string& operand(std::size_t index) const {
        return tensors[instruction.inputs[index]];
    }
    const std::string& x() const { return operand(0); }
    const Shape& x_shape() const { return program.shape(instruction.inputs[0]); }
    std::size_t rank() const { return x_shape().size(); }

    std::string operator()(const ops::Conv& op) const {
        return graph.node("Conv", operands(), attributes_of(op));
    }

    std::string operator()(const ops::ConvInputGrad& op) const {
        Shape extra;
        for (const WindowAxis& axis : op.conv.window) {
            const std::size_t place = 2 + extra.size();
            extra.push_back(op.input_shape[place] - spread_size(axis, x_shape()[place]));
        }
        Attributes attributes = attributes_of(op.conv);
        attributes["output_padding"] = extra;
        return graph.node("ConvTranspose", operands(), attributes);
    }

    std::string operator()(const ops::AddBias& /*op*/) const {
        if (OnnxNode* last = graph.last_node(); last != nullptr && last->op == "ConvTranspose" &&
                                                last->name == x() && last->inputs.size() == 2 &&
                                                flow.reader_count(instruction.inputs[0]) == 1) {
            last->inputs.push_back(operand(1));
            return x();
        }
        return graph.node("Add", {x(), by_channel(graph, operand(1), rank())});
    }

    std::string operator()(const ops::ChannelScale& /*op*/) const {
        return graph.node("Mul", {x(), by_channel(graph, operand(1), rank())});
    }

    std::string operator()(const ops::MatMul& op) const {
        if (rank() > 2) {
            return write_linear(graph, operands(), rank());
        }
        return graph.node("Gemm", operands(),
                          {{"transA", op.transpose_a ? 1 : 0}, {"transB", op.transpose_b ? 1 : 0}});
    }

    std::string operator()(const ops::Normalize& op) const {
        return graph.node("BatchNormalization", operands(), {{"epsilon", op.eps}});
    }

    std::string operator()(const ops::GroupNorm& op) const {
        const std::string scaled = graph.node(
            "Mul", {write_group_norm(graph, x(), op), by_channel(graph, operand(1), rank())});
        return graph.node("Add", {scaled, by_channel(graph, operand(2), rank())});
    }

    std::string operator()(const ops::LstmScan& op) const {
        const LstmOperands lstm = flow.lstm_operands(instruction);
        const auto weight = [&](ValueId value) { return weights.read(program.values[value].name); };
        const LstmWeights own{weight(lstm.input_weight), weight(lstm.recurrent_weight),
                              weight(lstm.input_bias), weight(lstm.recurrent_bias)};
        return lstm.mask
                   ? write_masked_lstm(graph, tensors[lstm.input], tensors[*lstm.mask], op, own)
                   : write_lstm(graph, tensors[lstm.input], rank(), op, own);
    }

    std::string operator()(const ops::Positions& op) const {
        return write_positions(graph, x(), !flow.are_unpadded(instruction.outputs[0]), op);
    }

    std::string operator()(const ops::PositionMask& op) const {
        return write_position_mask(graph, x(), op);
    }

    std::string operator()(const ops::Embedding& /*op*/) const {
        return write_embedding(graph, x(), operand(1), !flow.are_unpadded(instruction.inputs[0]));
    }

    std::string operator()(const ops::RoPE& op) const {
        return write_rope(graph, x(), operand(1), x_shape()[1], op);
    }

    std::string operator()(const ops::Attention& op) const {
        const std::vector<ValueId>& in = instruction.inputs;
        return write_attention(graph, operands(), {op, x_shape(), program.shape(in[1])}, op.causal,
                               !flow.are_unpadded(in[3]) || !flow.are_unpadded(in[4]));
    }

    std::string operator()(const ops::Fill& op) const {
        return graph.constant("values", {op.shape, std::vector(element_count(op.shape), op.value)});
    }

    std::string operator()(const ops::MaxPool& op) const {
        return graph.node("MaxPool", {x()}, attributes_of(op.window));
    }

    std::string operator()(const ops::AvgPool& op) const {
        Attributes attributes = attributes_of(op.window);
        attributes["count_include_pad"] = op.counts_padding ? 1 : 0;
        return graph.node("AveragePool", {x()}, attributes);
    }

    std::string operator()(const ops::SpatialMean& /*op*/) const {
        return graph.node("Flatten", {graph.node("GlobalAveragePool", {x()})});
    }

    std::string operator()(const ops::Upsample& op) const {
        std::vector<float> scales{1, 1};
        scales.insert(scales.end(), op.scale.begin(), op.scale.end());
        return graph.node(
            "Resize", {x(), "", graph.constant("scales", {{std::ssize(scales)}, scales})},
            {{"mode", op.linear ? "linear" : "nearest"},
             {"nearest_mode", "floor"},
             {"coordinate_transformation_mode", op.linear ? "half_pixel" : "asymmetric"}});
    }

    std::string operator()(const ops::Activate& op) const {
        return write_activation(graph, x(), op.function);
    }

    std::string operator()(const ops::Arithmetic& op) const {
        constexpr std::array operators{"Add", "Sub", "Mul", "Div"};
        const auto [a, b] = flow.unstretched_operands(instruction);
        return graph.node(operators.at(static_cast<std::size_t>(op.operation)),
                          {tensors[a], tensors[b]});
    }

    std::string operator()(const ops::Rescale& op) const {
        const std::string scaled =
            op.factor == 1 ? x() : graph.node("Mul", {x(), graph.scalar(op.factor)});
        return op.offset == 0 ? scaled : graph.node("Add", {scaled, graph.scalar(op.offset)});
    }

    std::string operator()(const ops::Reshape& op) const {
        if (op.shape.size() == 2) {
            return graph.node("Flatten", {x()});
        }
        if (flow.drops_last_axis(instruction)) {
            return graph.node("Squeeze", {x(), graph.integers("axes", {-1})});
        }
        return graph.node("Reshape",
                          {x(), graph.integers("shape", with_batch(0, without_batch(op.shape)))});
    }

    std::string operator()(const ops::Slice& op) const {
        const bool last = flow.takes_last(instruction);
        const std::int64_t end = last ? std::numeric_limits<std::int64_t>::max()
                                      : op.begin + (op.count - 1) * op.step + 1;
        return graph.node("Slice", {x(), graph.integers("starts", {last ? -1 : op.begin}),
                                    graph.integers("ends", {end}),
                                    graph.integers("axes", {static_cast<std::int64_t>(op.axis)}),
                                    graph.integers("steps", {op.step})});
    }

    std::string operator()(const ops::Pad& op) const {
        if (op.slice.step != 1) {
            reject("it spreads values apart, which has no ONNX form");
        }
        Shape pads(2 * rank());
        pads[op.slice.axis] = op.slice.begin;
        pads[rank() + op.slice.axis] = op.size - op.slice.begin - op.slice.count;
        return graph.node("Pad", {x(), graph.integers("pads", pads)});
    }

    std::string operator()(const ops::Concat& /*op*/) const {
        return graph.node("Concat", operands(), {{"axis", 1}});
    }

    std::string operator()(const ops::Broadcast& op) const {
        return graph.node("Expand",
                          {x(), graph.integers("shape", with_batch(1, without_batch(op.shape)))});
    }

    // To ONNX, no axes means all of them.

    std::string operator()(const ops::ReduceSum& /*op*/) const {
        const Shape axes = flow.reduced_axes(instruction);
        return axes.empty() ? x() : graph.node("ReduceSum", {x(), graph.integers("axes", axes)});
    }

    std::string operator()(const ops::ReduceMax& /*op*/) const {
        const Shape axes = flow.reduced_axes(instruction);
        return axes.empty() ? x() : graph.node("ReduceMax", {x()}, {{"axes", axes}});
    }

    std::string operator()(const ops::SpaceToDepth& op) const {
        return write_space_to_depth(graph, x(), rank(), op.factor);
    }
    std::string operator()(const ops::DepthToSpace& op) const {
        return write_depth_to_space(graph, x(), rank(), op.factor);
    }

    /// The ops of training.
    template <class Other>
    std::string operator()(const Other& /*op*/) const {
        reject("its op '{}' has no ONNX form", Other::name);
    }
};

/// A number for each channel of a tensor of that rank.
Constant channel_constant(const std::vector<double>& values, std::size_t rank) {
    Shape shape(rank - 1, 1);
    shape.front() = std::ssize(values);
    return {shape, std::vector<float>(values.begin(), values.end())};
}

std::string write_normalization(GraphBuilder& graph, std::string x,
                                const Normalization& normalization, std::size_t rank) {
    constexpr std::int64_t to_float = 1;
    constexpr std::int64_t to_double = 11;
    const bool is_wide = needs_doubles(normalization);
    const auto constant = [&](std::string_view name, const std::vector<double>& values) {
        Constant numbers = channel_constant(values, rank);
        if (is_wide) {
            numbers.values = values;
        }
        return graph.constant(name, std::move(numbers));
    };
    if (normalization.mean.empty()) {
        return x;
    }
    x = is_wide ? graph.node("Cast", {x}, {{"to", to_double}}) : x;
    x = graph.node("Sub", {x, constant("mean", normalization.mean)});
    x = graph.node("Div", {x, constant("std", normalization.deviation)});
    return is_wide ? graph.node("Cast", {x}, {{"to", to_float}}) : x;
}

std::string write_preparation(GraphBuilder& graph, const std::string& input,
                              const DataDescription& description, std::size_t rank) {
    graph.enter("normalize");
    std::string x = write_normalization(graph, input, description.normalization, rank);
    if (description.columns.empty()) {
        return x;
    }
    std::vector<double> fills = fills_of(description.columns);
    const auto& [mean, deviation] = description.normalization;
    for (std::size_t channel = 0; channel < mean.size(); ++channel) {
        fills.at(channel) = (fills.at(channel) - mean[channel]) / deviation[channel];
    }
    graph.enter("fill");
    const std::string is_gap = graph.node("IsNaN", {x});
    return graph.node("Where",
                      {is_gap, graph.constant("values", channel_constant(fills, rank)), x});
}

std::string write_units(GraphBuilder& graph, std::string y, const Postprocessor& answer,
                        std::size_t rank) {
    if (!answer.scales_back()) {
        return y;
    }
    const auto& [mean, deviation] = answer.target_normalization;
    y = graph.node("Mul", {y, graph.constant("std", channel_constant(deviation, rank))});
    return graph.node("Add", {y, graph.constant("mean", channel_constant(mean, rank))});
}

std::string write_output_format(GraphBuilder& graph, std::string y,
                                const OutputFormat& output_format, std::size_t rank) {
    if (output_format.link == Link::softmax) {
        y = graph.node("Softmax", {y}, {{"axis", 1}});
    } else if (output_format.link == Link::sigmoid) {
        y = graph.node("Sigmoid", {y});
    }
    Shape axes(rank - 1);
    std::iota(axes.begin(), axes.end(), 1);
    const Shape order = output_format.shape_for(axes);
    return order == axes ? y : graph.node("Transpose", {y}, {{"perm", with_batch(0, order)}});
}

}  // namespace

OnnxGraph translate(const Lowering& lowering, const Snapshot& snapshot) {
    const ExportedWeights& weights = snapshot.weights;
    const Signature& signature = lowering.signature;
    Program program = lowering.program;
    std::vector<std::string> inputs{"input"};
    std::vector<std::string> outputs{"output"};
    if (snapshot.has_several_ports()) {
        inputs.resize(snapshot.inputs.size());
        outputs.resize(snapshot.outputs.size());
        std::ranges::transform(snapshot.inputs, inputs.begin(), &InputPort::name);
        std::ranges::transform(snapshot.outputs, outputs.begin(), &OutputPort::name);
    }
    std::ranges::transform(signature.outputs, std::back_inserter(program.results),
                           &ModelOutput::prediction);
    inline_composites(program, OnnxOps::contains);
    eliminate_dead_code(program);
    const Dataflow flow(program);

    GraphBuilder graph(inputs, outputs);
    std::vector<std::string> tensors(program.values.size());
    std::ranges::transform(program.values, tensors.begin(), &Value::name);
    for (std::size_t place = 0; place < inputs.size(); ++place) {
        const ValueId value = signature.inputs[place].value;
        tensors[value] = write_preparation(graph, inputs[place], snapshot.inputs[place].description,
                                           program.shape(value).size());
    }
    for (const Instruction& instruction : program.instructions) {
        graph.enter(instruction.origin.instance);
        tensors[instruction.outputs.at(0)] =
            within("block '" + instruction.origin.block + "'", [&] {
                return OnnxOps::visit<std::string>(
                    instruction.op,
                    OpTranslator{graph, program, flow, weights, tensors, instruction});
            });
    }
    std::vector<std::string> answers;
    for (const ModelOutput& output : signature.outputs) {
        graph.enter(output.name);
        const std::size_t rank = program.shape(output.prediction).size();
        const Postprocessor& answer = snapshot.outputs[answers.size()].answer;
        answers.push_back(
            write_output_format(graph, write_units(graph, tensors[output.prediction], answer, rank),
                                output.format, rank));
    }
    return std::move(graph).finish(answers);
}

}  // namespace tidemark::interop
