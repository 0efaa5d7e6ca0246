#include "engine/backends/cpu/convolution.h"

#include "engine/backends/cpu/simd/product.h"

namespace tidemark::cpu {

namespace {

/// Each call packs the weight, and a Winograd spectrum is four times its size. oneDNN takes the
/// weights for which that is too much memory, or too much work beside the few positions that use
/// them.
bool is_small_enough(const Shape& weight, Index positions) {
    const Index size = element_count(weight);
    return size <= 160'000 || (size <= 600'000 && positions >= 144);
}

WalkAxis& axis_of(Walk& walk, std::size_t axis, std::size_t axes) {
    return *std::array{&walk.width, &walk.height, &walk.depth}.at(axes - 1 - axis);
}

/// For the positions of x with that remainder by the stride.
WalkAxis backward_axis(const WindowAxis& window, Index x, Index y, Index remainder) {
    const Index common = std::gcd(window.stride, window.dilation);
    WalkAxis axis{.outputs = divide_up(x - remainder, window.stride),
                  .taps = 0,
                  .source_size = y,
                  .tap_spacing = window.dilation / common,
                  .kernel_size = window.kernel,
                  .kernel_step = -window.stride / common,
                  .target_size = x,
                  .target_first = remainder,
                  .target_step = window.stride};
    // The last element of the filter meets the earliest output.
    for (Index k = window.kernel - 1; k >= 0 && axis.taps == 0; --k) {
        if (const Index reach = remainder + window.pad_before - k * window.dilation;
            reach % window.stride == 0) {
            axis.taps = k / -axis.kernel_step + 1;
            axis.kernel_first = k;
            axis.source_first = reach / window.stride;
        }
    }
    return axis;
}

std::vector<Walk> backward_walks(const Window& window, const Shape& x) {
    const Shape y = slide(window, x, 1);
    std::vector<Walk> walks(1);
    for (std::size_t axis = 0; axis < window.size(); ++axis) {
        for (Walk walk : std::exchange(walks, {})) {
            for (Index remainder = 0; remainder < std::min(window[axis].stride, x[axis + 2]);
                 ++remainder) {
                axis_of(walk, axis, window.size()) =
                    backward_axis(window[axis], x[axis + 2], y[axis + 2], remainder);
                walks.push_back(walk);
            }
        }
    }
    return walks;
}

std::optional<Stage> stage_of(Pass::Kind kind, const Request& request, const ops::Conv& conv,
                              const Shape& x, const Shape& weight, bool adds = false) {
    const bool is_depthwise = conv.groups > 1 && conv.groups == x[1];
    // The input's gradient would need a walk for each remainder.
    const auto has_long_stride = [](const WindowAxis& axis) { return axis.stride > 32; };
    if ((kind == Pass::Kind::input_gradient && std::ranges::any_of(conv.window, has_long_stride)) ||
        (!is_depthwise && (conv.groups > 1 ||
                           !is_small_enough(weight, Extent(slide(conv.window, x, 1)).positions)))) {
        return std::nullopt;
    }
    Pass pass(kind, conv, x, weight[0]);
    pass.adds = adds;
    if (is_depthwise) {
        return depthwise_stage(pass);
    }
    // Each thread sums a weight's gradient for itself, and no budget can do without those sums.
    constexpr Bytes max_sums = 20 * mebibyte;
    for (const auto method : {winograd_stage, direct_stage}) {
        if (std::optional<Stage> stage = method(pass);
            stage && stage->sums_bytes * request.threads <= max_sums) {
            return stage;
        }
    }
    return std::nullopt;
}

}  // namespace

Walk forward_walk(const Window& window, const Shape& x) {
    const Shape y = slide(window, x, 1);
    Walk walk;
    for (std::size_t axis = 0; axis < window.size(); ++axis) {
        axis_of(walk, axis, window.size()) = {.outputs = y[axis + 2],
                                              .taps = window[axis].kernel,
                                              .source_size = x[axis + 2],
                                              .source_first = -window[axis].pad_before,
                                              .source_step = window[axis].stride,
                                              .tap_spacing = window[axis].dilation,
                                              .kernel_size = window[axis].kernel,
                                              .target_size = y[axis + 2]};
    }
    return walk;
}

Pass::Pass(Kind of, const ops::Conv& conv, const Shape& x, Index outputs)
    : kind(of),
      walks(of == Kind::input_gradient ? backward_walks(conv.window, x)
                                       : std::vector{forward_walk(conv.window, x)}),
      sources(of == Kind::input_gradient ? outputs : x[1]),
      targets(of == Kind::input_gradient ? x[1] : outputs),
      kernel_size(element_count(filter_shape(conv.window, 1, 1))),
      batch(x[0]) {}

Pass::Tensors Pass::tensors(const Operands& operands) const {
    const std::size_t first = adds ? 1 : 0;
    return {operands.input(first), operands.input(first + 1),
            operands.inputs.size() > first + 2 ? operands.input(first + 2) : nullptr,
            adds ? operands.input(0) : nullptr};
}

void Pass::pack(const Walk& walk, const float* weight, float* packed, Index stride) const {
    parallel_for(walk.taps(), sources * targets, [&](Index tap) {
        float* to = packed + tap * sources * stride;
        if (kind == Kind::forward) {
            transpose({targets, sources, weight + walk.kernel_at(tap) * sources,
                       kernel_size * sources, to, stride});
            return;
        }
        const float* from = weight + walk.kernel_at(tap) * targets;
        for (Index source = 0; source < sources; ++source) {
            std::copy_n(from + source * kernel_size * targets, targets, to + source * stride);
        }
    });
}

void Pass::unpack(const float* packed, Index stride, float* weight) const {
    parallel_for(kernel_size, sources * targets, [&](Index tap) {
        transpose({sources, targets, packed + tap * sources * stride, stride,
                   weight + tap * sources, kernel_size * sources});
    });
}

Stage Pass::stage(std::string implementation, Index items, Index group) const {
    return {.implementation = std::move(implementation),
            .batched_inputs = adds || kind == Kind::weight_gradient ? 2U : 1U,
            .items = items,
            .group = group,
            .prefetches = true};
}

std::optional<Stage> stage_for(const ops::Conv& op, const Request& request) {
    return stage_of(Pass::Kind::forward, request, op, request.in[0].shape, request.in[1].shape);
}

std::optional<Stage> stage_for(const ops::ConvInputGrad& op, const Request& request) {
    return stage_of(Pass::Kind::input_gradient, request, op.conv, op.input_shape,
                    request.in[1].shape);
}

std::optional<Stage> stage_for(const ops::ConvWeightGrad& op, const Request& request) {
    return stage_of(Pass::Kind::weight_gradient, request, op.conv, request.in[0].shape,
                    request.out[0].shape);
}

std::optional<Stage> stage_for(const ops::ConvAccumulate& op, const Request& request) {
    if (op.alpha != 1 || op.beta != 1) {
        return std::nullopt;
    }
    return stage_of(Pass::Kind::forward, request, op.pass, request.in[1].shape, request.in[2].shape,
                    true);
}

std::optional<Stage> stage_for(const ops::ConvInputGradAccumulate& op, const Request& request) {
    if (op.alpha != 1 || op.beta != 1) {
        return std::nullopt;
    }
    return stage_of(Pass::Kind::input_gradient, request, op.pass.conv, op.pass.input_shape,
                    request.in[2].shape, true);
}

}  // namespace tidemark::cpu
