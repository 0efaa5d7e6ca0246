#include "engine/backends/cpu/kernels.h"
#include "engine/backends/cpu/primitives.h"

namespace tidemark::cpu {
namespace {

constexpr auto direct = dnnl::algorithm::convolution_direct;

/// What a convolution's three passes have in common.
struct ConvProblem {
    ConvProblem(const ops::Conv& conv, const Shape& x_shape, const Shape& w_shape)
        : x(channels_last(x_shape)),
          y(channels_last(slide(conv.window, x_shape, w_shape[0]))),
          weight(channels_last(w_shape)),
          any_weight(any_layout(w_shape)),
          geometry(conv.window) {
        if (conv.groups > 1) {
            Shape grouped = with_batch(conv.groups, w_shape);
            grouped[1] /= conv.groups;
            weight = weight.reshape(grouped);
            any_weight = any_layout(grouped);
        }
    }

    auto forward(const Engine& engine, const Layout& bias = {}) const {
        return describe<dnnl::convolution_forward>(
            engine, dnnl::prop_kind::forward_training, direct, x, any_weight, bias, y,
            geometry.stride, geometry.dilation, geometry.before, geometry.after);
    }

    template <class Pass>
    auto backward(const Engine& engine) const {
        return describe_backward<Pass>(engine, forward(engine), direct, x, any_weight, y,
                                       geometry.stride, geometry.dilation, geometry.before,
                                       geometry.after);
    }

    Layout x;
    Layout y;
    Layout weight;
    Layout any_weight;
    Geometry geometry;
};

Layout matrix(const Shape& stored, bool transposed) {
    const Layout layout = channels_first(stored);
    return transposed ? layout.permute_axes({1, 0}) : layout;
}

}  // namespace

Kernel choose(const ops::Conv& op, const Request& request) {
    const ConvProblem problem(op, request.in[0].shape, request.in[1].shape);
    const bool has_bias = request.in.size() == 3;
    const Layout bias = has_bias ? channels_last(request.in[2].shape) : Layout{};
    const auto conv = problem.forward(request.engine, bias);
    Pipeline pipeline(request.engine);
    Arguments arguments{
        {DNNL_ARG_SRC, input(0, problem.x)},
        {DNNL_ARG_WEIGHTS, pipeline.as(input(1, problem.weight), conv.weights_desc())},
        {DNNL_ARG_DST, output(0, problem.y)}};
    if (has_bias) {
        arguments.emplace_back(DNNL_ARG_BIAS, input(2, bias));
    }
    pipeline.add(conv, std::move(arguments));
    return std::move(pipeline).finish();
}

Kernel choose(const ops::ConvInputGrad& op, const Request& request) {
    const ConvProblem problem(op.conv, op.input_shape, request.in[1].shape);
    const auto conv = problem.backward<dnnl::convolution_backward_data>(request.engine);
    Pipeline pipeline(request.engine);
    const Slot weight = pipeline.as(input(1, problem.weight), conv.weights_desc());
    pipeline.add(conv, {{DNNL_ARG_DIFF_DST, input(0, problem.y)},
                        {DNNL_ARG_WEIGHTS, weight},
                        {DNNL_ARG_DIFF_SRC, output(0, problem.x)}});
    return std::move(pipeline).finish();
}

Kernel choose(const ops::ConvWeightGrad& op, const Request& request) {
    const ConvProblem problem(op.conv, request.in[0].shape, request.out[0].shape);
    const auto conv = problem.backward<dnnl::convolution_backward_weights>(request.engine);
    Pipeline pipeline(request.engine);
    const Slot blocked = pipeline.temporary(conv.diff_weights_desc());
    pipeline.add(conv, {{DNNL_ARG_SRC, input(0, problem.x)},
                        {DNNL_ARG_DIFF_DST, input(1, problem.y)},
                        {DNNL_ARG_DIFF_WEIGHTS, blocked}});
    pipeline.reorder(blocked, output(0, problem.weight));
    return std::move(pipeline).finish();
}

Kernel choose(const ops::MatMul& op, const Request& request) {
    const Layout a = matrix(request.in[0].shape, op.transpose_a);
    const Layout b = matrix(request.in[1].shape, op.transpose_b);
    const Layout y = channels_first(request.out[0].shape);
    Arguments arguments{
        {DNNL_ARG_SRC, input(0, a)}, {DNNL_ARG_WEIGHTS, input(1, b)}, {DNNL_ARG_DST, output(0, y)}};
    Layout bias;
    if (request.in.size() == 3) {
        bias = channels_first(with_batch(1, request.in[2].shape));
        arguments.emplace_back(DNNL_ARG_BIAS, input(2, bias));
    }
    return primitive_kernel(request.engine, describe<dnnl::matmul>(request.engine, a, b, bias, y),
                            std::move(arguments));
}

}  // namespace tidemark::cpu
