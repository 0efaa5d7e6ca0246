#include "engine/backends/cpu/convolution.h"
#include "engine/backends/cpu/kernels.h"
#include "engine/backends/cpu/primitives.h"
#include "engine/backends/cpu/simd/patches.h"

namespace tidemark::cpu {
namespace {

constexpr auto maximum = dnnl::algorithm::pooling_max;

dnnl::algorithm algorithm_for(const ops::AvgPool& op) {
    return op.counts_padding ? dnnl::algorithm::pooling_avg_include_padding
                             : dnnl::algorithm::pooling_avg_exclude_padding;
}

struct PoolProblem {
    PoolProblem(dnnl::algorithm kind, const Window& window, const Shape& x_shape)
        : algorithm(kind),
          x(channels_last(x_shape)),
          y(channels_last(slide(window, x_shape, x_shape[1]))),
          geometry(window) {}

    auto forward(const Engine& engine,
                 dnnl::prop_kind kind = dnnl::prop_kind::forward_training) const {
        return describe<PoolingForward>(engine, kind, algorithm, x, y, geometry.stride,
                                        geometry.kernel, geometry.dilation, geometry.before,
                                        geometry.after);
    }

    auto backward(const Engine& engine) const {
        return describe_backward<PoolingBackward>(
            engine, forward(engine), algorithm, x, y, geometry.stride, geometry.kernel,
            geometry.dilation, geometry.before, geometry.after);
    }

    Kernel forward_kernel(const Engine& engine) const {
        return primitive_kernel(engine, forward(engine, dnnl::prop_kind::forward_inference),
                                {{DNNL_ARG_SRC, input(0, x)}, {DNNL_ARG_DST, output(0, y)}});
    }

    dnnl::algorithm algorithm;
    Layout x;
    Layout y;
    Geometry geometry;
};

dnnl::algorithm algorithm_for(const ops::Upsample& op) {
    return op.linear ? dnnl::algorithm::resampling_linear : dnnl::algorithm::resampling_nearest;
}

auto describe_upsample(const Engine& engine, const ops::Upsample& op, const Layout& x,
                       const Layout& y) {
    return describe<dnnl::resampling_forward>(engine, dnnl::prop_kind::forward_training,
                                              algorithm_for(op), x, y);
}

/// For windows that lie side by side. With two inputs it is the gradient.
std::optional<Stage> max_pool_stage(const Window& window, const Types& in) {
    const Shape& x = in.back().shape;
    const bool is_gradient = in.size() == 2;
    for (std::size_t axis = 0; axis < window.size(); ++axis) {
        const Index size = window[axis].kernel;
        // What lies beyond the last window would get no gradient.
        if (window[axis] != WindowAxis{size, size} || (is_gradient && x[axis + 2] % size != 0)) {
            return std::nullopt;
        }
    }
    const Walk walk = forward_walk(window, x);
    const auto run = [walk, is_gradient, channels = x[1]](const WorkRange& range) {
        const Operands& at = range.operands;
        for (Index line = range.begin; line < range.end; ++line) {
            pool_line({&walk, channels, walk.line_at(line), at.input(is_gradient ? 1 : 0),
                       is_gradient ? at.input(0) : nullptr, at.output()});
        }
    };
    return Stage{
        .implementation = "simd", .batched_inputs = in.size(), .items = walk.lines(), .run = run};
}

}  // namespace

std::optional<Stage> stage_for(const ops::MaxPool& op, const Request& request) {
    return max_pool_stage(op.window, request.in);
}

std::optional<Stage> stage_for(const ops::MaxPoolGrad& op, const Request& request) {
    return max_pool_stage(op.window, request.in);
}

Kernel choose(const ops::MaxPool& op, const Request& request) {
    return PoolProblem(maximum, op.window, request.in[0].shape).forward_kernel(request.engine);
}

Kernel choose(const ops::AvgPool& op, const Request& request) {
    return PoolProblem(algorithm_for(op), op.window, request.in[0].shape)
        .forward_kernel(request.engine);
}

Kernel choose(const ops::MaxPoolGrad& op, const Request& request) {
    // Pooling again finds the winners. Their format is oneDNN's own, so the IR cannot carry them.
    const PoolProblem pool(maximum, op.window, request.in[1].shape);
    const auto forward = pool.forward(request.engine);
    Pipeline pipeline(request.engine);
    const Slot winners = pipeline.temporary(forward.workspace_desc());
    pipeline.add(forward, {{DNNL_ARG_SRC, input(1, pool.x)},
                           {DNNL_ARG_DST, pipeline.temporary(pool.y)},
                           {DNNL_ARG_WORKSPACE, winners}});
    pipeline.add(pool.backward(request.engine), {{DNNL_ARG_DIFF_DST, input(0, pool.y)},
                                                 {DNNL_ARG_WORKSPACE, winners},
                                                 {DNNL_ARG_DIFF_SRC, output(0, pool.x)}});
    return std::move(pipeline).finish();
}

Kernel choose(const ops::AvgPoolGrad& op, const Request& request) {
    const PoolProblem pool(algorithm_for(op.pool), op.pool.window, op.input_shape);
    return primitive_kernel(
        request.engine, pool.backward(request.engine),
        {{DNNL_ARG_DIFF_DST, input(0, pool.y)}, {DNNL_ARG_DIFF_SRC, output(0, pool.x)}});
}

Kernel choose(const ops::Upsample& op, const Request& request) {
    const Layout x = channels_last(request.in[0].shape);
    const Layout y = channels_last(request.out[0].shape);
    return primitive_kernel(request.engine, describe_upsample(request.engine, op, x, y),
                            {{DNNL_ARG_SRC, input(0, x)}, {DNNL_ARG_DST, output(0, y)}});
}

Kernel choose(const ops::UpsampleGrad& op, const Request& request) {
    const Layout x = channels_last(op.input_shape);
    const Layout y = channels_last(request.in[0].shape);
    const auto backward = describe_backward<dnnl::resampling_backward>(
        request.engine, describe_upsample(request.engine, op.upsample, x, y),
        algorithm_for(op.upsample), x, y);
    return primitive_kernel(request.engine, backward,
                            {{DNNL_ARG_DIFF_DST, input(0, y)}, {DNNL_ARG_DIFF_SRC, output(0, x)}});
}

}  // namespace tidemark::cpu
