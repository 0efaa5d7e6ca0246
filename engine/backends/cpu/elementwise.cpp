#include "engine/backends/cpu/kernels.h"
#include "engine/backends/cpu/parallel.h"
#include "engine/backends/cpu/primitives.h"

namespace tidemark::cpu {
namespace {

struct Eltwise {
    dnnl::algorithm algorithm;
    float alpha = 0;
    float beta = 0;
};

/// The "use_dst" forms go with ops::derives_from_output().
Eltwise eltwise_for(ops::Function function) {
    using enum dnnl::algorithm;
    switch (function) {
    case ops::Function::relu:
        return {eltwise_relu_use_dst_for_bwd};
    case ops::Function::relu6:
        return {eltwise_clip_v2_use_dst_for_bwd, 0, 6};
    case ops::Function::leaky_relu:
        return {eltwise_relu_use_dst_for_bwd, ops::leaky_relu_slope};
    case ops::Function::gelu:
        return {eltwise_gelu_erf};
    case ops::Function::silu:
        return {eltwise_swish, 1};
    case ops::Function::sigmoid:
        return {eltwise_logistic_use_dst_for_bwd};
    case ops::Function::exp:
        return {eltwise_exp_use_dst_for_bwd};
    case ops::Function::tanh:
        break;
    }
    return {eltwise_tanh_use_dst_for_bwd};
}

template <class Combine>
Kernel binary_kernel(const Request& request, Combine combine) {
    return loop_kernel([combine, count = request.out[0].elements()](const Operands& operands) {
        for_each_element(count, [combine, a = operands.input(0), b = operands.input(1),
                                 y = operands.output()](auto i) { y[i] = combine(a[i], b[i]); });
    });
}

auto describe_forward(const Engine& engine, const Eltwise& eltwise, const Layout& data) {
    return describe<dnnl::eltwise_forward>(engine, dnnl::prop_kind::forward_training,
                                           eltwise.algorithm, TIDEMARK_BOTH(data), eltwise.alpha,
                                           eltwise.beta);
}

}  // namespace

Kernel choose(const ops::Activate& op, const Request& request) {
    const Layout data = channels_last({request.in[0].elements()});
    return primitive_kernel(request.engine,
                            describe_forward(request.engine, eltwise_for(op.function), data),
                            {{DNNL_ARG_SRC, input(0, data)}, {DNNL_ARG_DST, output(0, data)}});
}

Kernel choose(const ops::ActivateGrad& op, const Request& request) {
    const Layout data = channels_last({request.in[0].elements()});
    const Eltwise eltwise = eltwise_for(op.function);
    const auto backward = describe_backward<dnnl::eltwise_backward>(
        request.engine, describe_forward(request.engine, eltwise, data), eltwise.algorithm,
        TIDEMARK_BOTH(data), data, eltwise.alpha, eltwise.beta);
    const int kept = ops::derives_from_output(op.function) ? DNNL_ARG_DST : DNNL_ARG_SRC;
    return primitive_kernel(request.engine, backward,
                            {{DNNL_ARG_DIFF_DST, input(0, data)},
                             {kept, input(1, data)},
                             {DNNL_ARG_DIFF_SRC, output(0, data)}});
}

Kernel choose(const ops::Arithmetic& op, const Request& request) {
    switch (op.operation) {
    case ops::Operation::add:
        return binary_kernel(request, std::plus<>{});
    case ops::Operation::subtract:
        return binary_kernel(request, std::minus<>{});
    case ops::Operation::multiply:
        return binary_kernel(request, std::multiplies<>{});
    case ops::Operation::divide:
        break;
    }
    return binary_kernel(request, std::divides<>{});
}

Kernel choose(const ops::Rescale& op, const Request& request) {
    return loop_kernel([op, count = request.out[0].elements()](const Operands& operands) {
        for_each_element(count, [op, x = operands.input(0), y = operands.output()](auto i) {
            y[i] = op.factor * x[i] + op.offset;
        });
    });
}

Kernel choose(const ops::Dropout& op, const Request& request) {
    return loop_kernel([op, count = request.out[0].elements()](const Operands& operands) {
        const ops::DropoutMask mask(op, operands.input<std::int32_t>(1));
        for_each_element(count, [mask, x = operands.input(0), y = operands.output()](auto i) {
            y[i] = x[i] * mask(i);
        });
    });
}

Kernel choose(const ops::AddBias& /*op*/, const Request& request) {
    return loop_kernel([x = Extent(request.in[0].shape)](const Operands& operands) {
        parallel_for(x.rows(), x.channels, [&](std::int64_t row) {
            const float* from = operands.input(0) + row * x.channels;
            const float* bias = operands.input(1);
            float* to = operands.output() + row * x.channels;
#pragma omp simd
            for (std::int64_t c = 0; c < x.channels; ++c) {
                to[c] = from[c] + bias[c];
            }
        });
    });
}

Kernel choose(const ops::Fill& op, const Request& request) {
    return loop_kernel(
        [count = request.out[0].elements(), value = op.value](const Operands& operands) {
            std::fill_n(operands.output(), count, value);
        });
}

}  // namespace tidemark::cpu
