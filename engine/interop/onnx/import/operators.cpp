#include "engine/interop/onnx/import/operators.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "engine/interop/onnx/import/constants.h"
#include "engine/interop/onnx/import/idioms.h"
#include "engine/interop/onnx/import/layouts.h"
#include "engine/interop/onnx/import/spatial_operators.h"
#include "engine/ir/ops/elementwise.h"
#include "engine/support/text.h"

namespace tidemark::interop {

namespace {

Signal import_identity(const NodeView& view) {
    return view.signal();
}

Signal import_cast(const NodeView& view) {
    if (!casts_to_float(view.node, view.is_signal(1) ? nullptr : view.optional_constant(1))) {
        reject("Tidemark computes only with floating-point numbers");
    }
    return view.signal();
}

Signal import_reshape(const NodeView& view) {
    Signal y = view.signal();
    const Shape shape =
        reshaped(view.node, with_batch(view.known.batch, y.shape), view.optional_constant(1));
    if (shape.size() < 2 || shape.front() != view.known.batch) {
        reject("Tidemark keeps the batch as the first axis, with at least one more");
    }
    y.shape = without_batch(shape);
    return y;
}

/// Gemm and MatMul.
Signal import_product(const NodeView& view) {
    const Constant& matrix = view.constant(1);
    if (view.signal().shape.size() != 1 || matrix.shape.size() != 2 ||
        view.node.integer("transA", 0) != 0) {
        reject("Tidemark multiplies only a row for each sample by a constant matrix");
    }
    const bool is_by_rows = view.node.integer("transB", 0) != 0;
    const std::int64_t features = matrix.shape[is_by_rows ? 0 : 1];
    std::vector<float> weight = is_by_rows ? matrix.floats() : transposed(matrix, {1, 0}).floats();
    const float alpha = view.node.attribute("alpha", 1.0f);
    std::ranges::transform(weight, weight.begin(), [=](float value) { return alpha * value; });

    Weights weights;
    weights["weight"] = Tensor({features, matrix.shape[is_by_rows ? 1 : 0]}, std::move(weight));
    const bool has_bias = view.optional_constant(2) != nullptr;
    if (has_bias) {
        std::vector<float> bias = view.by_channel(2, {.shape = {features}});
        const float beta = view.node.attribute("beta", 1.0f);
        std::ranges::transform(bias, bias.begin(), [=](float value) { return beta * value; });
        weights["bias"] = Tensor({features}, std::move(bias));
    }
    return view.add("dense", {{"features", features}, {"bias", has_bias}}, std::move(weights));
}

PropertyValue epsilon_of(const OnnxNode& node) {
    return rounded(node.attribute("epsilon", 1e-5f));
}

/// A batch norm or a dropout can be told to act as in training, even when the model predicts.
void check_predicts(const OnnxNode& node, bool training_mode) {
    if (training_mode || (node.opset < 7 && node.integer("is_test", 0) == 0)) {
        reject("its '{}' makes it act as in training; export the model in evaluation mode",
               node.opset < 7 ? "is_test" : "training_mode");
    }
}

Signal import_batch_norm(const NodeView& view) {
    // Before there was an attribute for it, outputs for the statistics said so.
    const auto outputs = std::ranges::count_if(
        view.node.outputs, [](const std::string& name) { return !name.empty(); });
    check_predicts(view.node, view.node.integer("training_mode", 0) != 0 || outputs > 1);
    if (view.node.integer("spatial", 1) == 0) {
        reject("its 'spatial' asks for statistics at each position, and Tidemark's are by channel");
    }
    // ONNX's momentum is the share of the old statistics, and PyTorch's that of the new.
    const double kept = rounded(view.node.attribute("momentum", 0.9f)).number();
    return view.add("batch_norm", {{"eps", epsilon_of(view.node)}, {"momentum", rounded(1 - kept)}},
                    {{"weight", view.weight(1)},
                     {"bias", view.weight(2)},
                     {"running_mean", view.weight(3)},
                     {"running_var", view.weight(4)}});
}

/// Exporters write a group norm as this, on a reshape to [groups, the rest].
Signal import_instance_norm(const NodeView& view) {
    const Signal& x = view.signal();
    const std::int64_t groups = x.shape.front();
    const Signal made = view.model.as_made(x);
    const Signal& source = made.shape.front() % groups == 0 ? made : x;
    const std::int64_t channels = source.shape.front();
    const auto for_each_channel = [&](std::size_t index) {
        Constant by_group = view.constant(index);
        by_group.shape.push_back(1);
        return Tensor({channels}, broadcast(by_group, {groups, channels / groups}).floats());
    };
    const Signal y = view.model.add(
        view.name(), "group_norm", {{"groups", groups}, {"eps", epsilon_of(view.node)}}, {source},
        {{"weight", for_each_channel(1)}, {"bias", for_each_channel(2)}});
    return {y.block, x.shape};
}

Signal with_function(const NodeView& view, const std::string& function) {
    return view.model.activate(view.name(), view.signal(), function);
}

/// Relu, Sigmoid and Tanh.
Signal import_function(const NodeView& view) {
    return with_function(view, lower_case(view.node.op));
}

Signal import_silu(const NodeView& view) {
    return with_function(view, "silu");
}

Signal import_gelu(const NodeView& view) {
    if (view.node.text("approximate", "none") != "none") {
        reject("it is the tanh approximation, and Tidemark's GELU is the exact one");
    }
    return with_function(view, "gelu");
}

Signal import_leaky_relu(const NodeView& view) {
    if (const float slope = view.node.attribute("alpha", 0.01f); slope != ops::leaky_relu_slope) {
        reject("its slope is {}, and Tidemark's is {}", slope, ops::leaky_relu_slope);
    }
    return with_function(view, "leaky_relu");
}

/// A number that older opsets give as an attribute, and newer ones as an input.
float number_operand(const NodeView& view, std::string_view attribute, std::size_t index,
                     float fallback) {
    const Constant* input = view.optional_constant(index);
    if (input != nullptr && element_count(input->shape) != 1) {
        reject("its {} is not one number", attribute);
    }
    return input != nullptr ? input->floats().front() : view.node.attribute(attribute, fallback);
}

Signal import_clip(const NodeView& view) {
    constexpr float unbounded = std::numeric_limits<float>::max();
    const float min = number_operand(view, "min", 1, -unbounded);
    const float max = number_operand(view, "max", 2, unbounded);
    if (min != 0 || (max != 6 && max < unbounded)) {
        reject("it clips to {}..{}, and Tidemark only to 0..6 or from 0 up", min, max);
    }
    return with_function(view, max == 6 ? "relu6" : "relu");
}

Signal import_dropout(const NodeView& view) {
    check_predicts(view.node, number_operand(view, "training_mode", 2, 0) != 0);
    return view.add("dropout", {{"rate", rounded(number_operand(view, "ratio", 1, 0.5f))}});
}

std::vector<Signal> all_signals(const NodeView& view) {
    std::vector<Signal> signals;
    signals.reserve(view.node.inputs.size());
    for (std::size_t index = 0; index < view.node.inputs.size(); ++index) {
        signals.push_back(view.signal(index));
    }
    return signals;
}

Signal import_concat(const NodeView& view) {
    if (place_of_axis(view.node.integer("axis", 1), view.signal().shape.size() + 1) != 1) {
        reject("Tidemark joins only channels, which are axis 1");
    }
    return view.node.inputs.size() == 1
               ? view.signal()
               : view.model.add(view.name(), "concat", {}, all_signals(view));
}

/// One operand is a constant.
Signal import_scale_or_shift(const NodeView& view) {
    const std::string& op = view.node.op;
    const bool signal_first = view.is_signal(0);
    if (op == "Div" && !signal_first) {
        reject("Tidemark divides only by a constant");
    }
    const Signal& x = view.signal(signal_first ? 0 : 1);
    std::vector<float> values = view.by_channel(signal_first ? 1 : 0, x);
    if (op == "Div" || (op == "Sub" && signal_first)) {
        std::ranges::transform(values, values.begin(),
                               [&](float value) { return op == "Div" ? 1 / value : -value; });
    }
    if (op == "Mul" || op == "Div") {
        return view.model.scale_and_shift(view.name(), x, values,
                                          std::vector<float>(values.size()));
    }
    return view.model.scale_and_shift(
        view.name(), x, std::vector<float>(values.size(), op == "Sub" && !signal_first ? -1 : 1),
        values);
}

Signal import_arithmetic(const NodeView& view) {
    if (!view.is_signal(0) || !view.is_signal(1)) {
        return import_scale_or_shift(view);
    }
    if (view.node.op != "Add" && view.node.op != "Mul") {
        reject("Tidemark subtracts and divides only with a constant");
    }
    return view.model.add(view.name(), view.node.op == "Add" ? "add" : "multiply", {},
                          all_signals(view));
}

}  // namespace

OperatorImport find_operator(std::string_view op) {
    static const std::map<std::string_view, OperatorImport> operators{
        {"Add", import_arithmetic},
        {"AveragePool", import_pool},
        {"BatchNormalization", import_batch_norm},
        {"Cast", import_cast},
        {"CastLike", import_cast},
        {"Clip", import_clip},
        {"Concat", import_concat},
        {"Conv", import_conv},
        {"ConvTranspose", import_conv_transpose},
        {"DepthToSpace", import_depth_to_space},
        {"Div", import_arithmetic},
        {"Dropout", import_dropout},
        {"Flatten", import_reshape},
        {"Gelu", import_gelu},
        {"Gemm", import_product},
        {"GlobalAveragePool", import_global_pool},
        {"GlobalMaxPool", import_global_pool},
        {"Identity", import_identity},
        {"InstanceNormalization", import_instance_norm},
        {"LeakyRelu", import_leaky_relu},
        {"MatMul", import_product},
        {"MaxPool", import_pool},
        {"Mul", import_arithmetic},
        {"Pad", import_pad},
        {"ReduceMean", import_global_pool},
        {"Relu", import_function},
        {"Reshape", import_reshape},
        {"Resize", import_resize},
        {"Sigmoid", import_function},
        {"Softmax", import_softmax},
        {"Squeeze", import_reshape},
        {"Sub", import_arithmetic},
        {"Tanh", import_function},
        {"Transpose", import_transpose},
        {"Unsqueeze", import_reshape},
        {"Upsample", import_resize},
        {silu_operator, import_silu},
    };
    const auto found = operators.find(op);
    return found == operators.end() ? nullptr : found->second;
}

}  // namespace tidemark::interop
