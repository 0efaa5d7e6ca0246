#include "engine/interop/onnx/import/operators/operators.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "engine/interop/onnx/import/constants.h"
#include "engine/interop/onnx/import/operators/arithmetic.h"
#include "engine/interop/onnx/import/operators/norm.h"
#include "engine/interop/onnx/import/operators/range.h"
#include "engine/interop/onnx/import/operators/sequence.h"
#include "engine/interop/onnx/import/operators/spatial.h"
#include "engine/interop/onnx/import/own_operators.h"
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
    y.arrangement.shape = reshaped(view.node, y.shape(), view.optional_constant(1));
    // Transformers fold the batch into rows or heads, but nothing sound folds it into features.
    if (const auto last =
            y.shape().size() < 2 ? std::nullopt : y.arrangement.around(y.shape().size() - 1);
        last && last->along.size() > 1 && std::ranges::any_of(last->along, &Run::is_batch)) {
        reject("it mixes samples, and Tidemark keeps the batch apart");
    }
    return y;
}

/// Any other Split is gone by now.
Signal refuse_split(const NodeView& /*view*/) {
    reject("Tidemark splits a tensor into at most {} parts, given as one list of sizes",
           2 * max_axes);
}

Signal import_transpose(const NodeView& view) {
    return transposed(view.model, view.signal(), permutation_of(view.node, view.signal().shape()));
}

/// Gemm and MatMul.
Signal import_product(const NodeView& view) {
    if (view.is_signal(1)) {
        reject(
            "Tidemark multiplies by a matrix that depends on the input only in attention: "
            "softmax(q k / scale) v, without a mask or a bias");
    }
    const Constant& matrix = view.constant(1);
    const Shape& shape = view.signal().shape();
    if (shape.size() < 2 || matrix.shape.size() != 2 || view.node.integer("transA", 0) != 0) {
        reject("Tidemark multiplies only rows of features by a constant matrix");
    }
    const bool is_by_rows = view.node.integer("transB", 0) != 0;
    const std::int64_t features = matrix.shape[is_by_rows ? 0 : 1];
    const auto times = [&](std::vector<float> values, std::string_view factor) {
        const float gain = view.node.attribute(factor, 1.0f);
        std::ranges::transform(values, values.begin(), [=](float value) { return gain * value; });
        return values;
    };
    Tensor weight(
        {features, matrix.shape[is_by_rows ? 1 : 0]},
        times(is_by_rows ? matrix.floats() : transposed(matrix, {1, 0}).floats(), "alpha"));
    const std::vector<float> bias = view.optional_constant(2) == nullptr
                                        ? std::vector<float>()
                                        : times(view.along_axis(2, {1, features}, 1), "beta");
    const std::size_t axis = shape.size() - 1;
    const Signal x = with_channels_at(view.model, view.signal(), axis);
    return x.with_source(view.model.project(view.name(), x.source, std::move(weight), bias), axis);
}

Signal import_softmax(const NodeView& view) {
    // Before opset 13 it is over all axes from the one that it names.
    const bool is_early = view.node.opset < 13;
    const Shape& shape = view.signal().shape();
    const std::size_t axis = view.axis(is_early ? 1 : -1);
    if (is_early && element_count({shape.begin() + static_cast<std::ptrdiff_t>(axis),
                                   shape.end()}) != shape[axis]) {
        reject("its 'axis' makes it a softmax over several axes, and Tidemark's is over one");
    }
    return view.add_along(axis, "softmax", {});
}

Signal with_function(const NodeView& view, const std::string& function) {
    const Signal& x = view.signal();
    return {view.model.activate(view.name(), x.source, function), x.arrangement};
}

/// HardSwish, Relu, Sigmoid and Tanh.
Signal import_function(const NodeView& view) {
    return with_function(view, lower_case(view.node.op));
}

Signal import_silu(const NodeView& view) {
    return with_function(view, "silu");
}

Signal import_gelu(const NodeView& view) {
    const std::string approximate = view.node.text("approximate", "none");
    if (approximate != "none" && approximate != "tanh") {
        reject("its 'approximate' is '{}', which ONNX does not define", approximate);
    }
    return with_function(view, approximate == "tanh" ? "gelu_tanh" : "gelu");
}

/// Tidemark's is x / 6 + 1 / 2, clipped. Any other line is that of a scaled and shifted x.
Signal import_hard_sigmoid(const NodeView& view) {
    Signal x = view.signal();
    const float scale = 6 * view.node.attribute("alpha", 0.2f);
    const float shift = 6 * view.node.attribute("beta", 0.5f) - 3;
    if (!(std::abs(scale - 1) < 1e-5f) || shift != 0) {
        const std::int64_t channels = x.source.channels();
        x.source = view.model.scale_and_shift(view.name(), x.source, filled(channels, scale),
                                              filled(channels, shift));
    }
    return {view.model.activate(view.name(), x.source, "hardsigmoid"), x.arrangement};
}

Signal import_leaky_relu(const NodeView& view) {
    if (const float slope = view.node.attribute("alpha", 0.01f); slope != ops::leaky_relu_slope) {
        reject("its slope is {}, and Tidemark's is {}", slope, ops::leaky_relu_slope);
    }
    return with_function(view, "leaky_relu");
}

Signal import_clip(const NodeView& view) {
    constexpr float unbounded = std::numeric_limits<float>::max();
    const float min = number_operand(view.node, "min", view.optional_constant(1), -unbounded);
    const float max = number_operand(view.node, "max", view.optional_constant(2), unbounded);
    if (min != 0 || (max != 6 && max < unbounded)) {
        reject("it clips to {}..{}, and Tidemark only to 0..6 or from 0 up", min, max);
    }
    return with_function(view, max == 6 ? "relu6" : "relu");
}

Signal import_dropout(const NodeView& view) {
    check_predicts(view.node,
                   number_operand(view.node, "training_mode", view.optional_constant(2), 0) != 0);
    const float rate = number_operand(view.node, "ratio", view.optional_constant(1), 0.5f);
    const Signal& x = view.signal();
    return {view.model.add(view.name(), "dropout", {{"rate", rounded(rate)}}, {x.source}),
            x.arrangement};
}

}  // namespace

OperatorImport find_operator(std::string_view op) {
    static const std::map<std::string_view, OperatorImport> operators{
        {"Add", import_arithmetic},
        {"Attention", import_attention},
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
        {"Gather", import_gather},
        {"Gelu", import_gelu},
        {"Gemm", import_product},
        {"GlobalAveragePool", import_global_pool},
        {"GlobalMaxPool", import_global_pool},
        {"HardSigmoid", import_hard_sigmoid},
        {"HardSwish", import_function},
        {"Identity", import_identity},
        {"InstanceNormalization", import_instance_norm},
        {"LayerNormalization", import_layer_norm},
        {"LeakyRelu", import_leaky_relu},
        {"MatMul", import_product},
        {"MaxPool", import_pool},
        {"Mul", import_arithmetic},
        {"Pad", import_pad},
        {"RMSNormalization", import_layer_norm},
        {"ReduceMax", import_global_pool},
        {"ReduceMean", import_global_pool},
        {"Relu", import_function},
        {"Reshape", import_reshape},
        {"Resize", import_resize},
        {"Sigmoid", import_function},
        {"Slice", import_slice},
        {"Softmax", import_softmax},
        {"Split", refuse_split},
        {"Squeeze", import_reshape},
        {"Sub", import_arithmetic},
        {"Sum", import_sum},
        {"Tanh", import_function},
        {"Tile", import_tile},
        {"Transpose", import_transpose},
        {"Unsqueeze", import_reshape},
        {"Upsample", import_resize},
        {own::attention, import_written_out_attention},
        {own::layer_norm, import_written_out_norm},
        {own::silu, import_silu},
        {own::split, import_split},
    };
    const auto found = operators.find(op);
    return found == operators.end() ? nullptr : found->second;
}

}  // namespace tidemark::interop
