#include "engine/backends/cpu/kernels.h"
#include "engine/backends/cpu/primitives.h"

namespace tidemark::cpu {
namespace {

using Flags = dnnl::normalization_flags;

struct NormProblem {
    /// Every rank is given to oneDNN as an image, which is the form its fast kernels take.
    NormProblem(const Request& request, float epsilon)
        : engine(request.engine),
          extent(request.in[0].shape),
          data(channels_last({extent.batch, extent.channels, 1, extent.positions})),
          per_channel(channels_last({extent.channels})),
          eps(epsilon) {}

    auto forward(Flags statistics = Flags::none) const {
        const auto kind = statistics == Flags::none ? dnnl::prop_kind::forward_training
                                                    : dnnl::prop_kind::forward_inference;
        return describe<dnnl::batch_normalization_forward>(
            engine, kind, TIDEMARK_BOTH(data), eps,
            Flags::use_scale | Flags::use_shift | statistics);
    }

    Arguments forward_arguments(const Slot& mean, const Slot& variance) const {
        return {{DNNL_ARG_SRC, input(0, data)},          {DNNL_ARG_SCALE, input(1, per_channel)},
                {DNNL_ARG_SHIFT, input(2, per_channel)}, {DNNL_ARG_MEAN, mean},
                {DNNL_ARG_VARIANCE, variance},           {DNNL_ARG_DST, output(0, data)}};
    }

    const Engine& engine;
    Extent extent;
    Layout data;
    Layout per_channel;
    float eps;
};

}  // namespace

Kernel choose(const ops::BatchNorm& op, const Request& request) {
    const NormProblem norm(request, op.eps);
    return primitive_kernel(
        request.engine, norm.forward(),
        norm.forward_arguments(output(1, norm.per_channel), output(2, norm.per_channel)));
}

Kernel choose(const ops::Normalize& op, const Request& request) {
    const NormProblem norm(request, op.eps);
    return primitive_kernel(
        request.engine, norm.forward(Flags::use_global_stats),
        norm.forward_arguments(input(3, norm.per_channel), input(4, norm.per_channel)));
}

Kernel choose(const ops::BatchNormGrad& op, const Request& request) {
    const NormProblem norm(request, op.eps);
    const auto backward = describe_backward<dnnl::batch_normalization_backward>(
        request.engine, norm.forward(), dnnl::prop_kind::backward, TIDEMARK_BOTH(norm.data),
        norm.data, op.eps, Flags::use_scale | Flags::use_shift);
    return primitive_kernel(request.engine, backward,
                            {{DNNL_ARG_DIFF_DST, input(0, norm.data)},
                             {DNNL_ARG_SRC, input(1, norm.data)},
                             {DNNL_ARG_SCALE, input(2, norm.per_channel)},
                             // Version 2 demands a shift, and never reads it.
                             {DNNL_ARG_SHIFT, input(2, norm.per_channel)},
                             {DNNL_ARG_MEAN, input(3, norm.per_channel)},
                             {DNNL_ARG_VARIANCE, input(4, norm.per_channel)},
                             {DNNL_ARG_DIFF_SRC, output(0, norm.data)},
                             {DNNL_ARG_DIFF_SCALE, output(1, norm.per_channel)},
                             {DNNL_ARG_DIFF_SHIFT, output(2, norm.per_channel)}});
}

}  // namespace tidemark::cpu
