#include "engine/backends/cuda/kernels/attention.h"

#include "engine/backends/cuda/choose.h"

namespace tidemark::cuda {
namespace {

/// The attention's own inputs begin at `own`.
AttentionInputs inputs_of(const ops::Attention& op, const ops::Heads<Index>& heads,
                          const Operands& at, std::size_t own) {
    const std::span in = at.inputs.subspan(own);
    return {op, heads, in[0], in[1], in[2], in[3], in[4], in.size() > 5 ? in[5] : nullptr};
}

}  // namespace

Kernel choose(const ops::Attention& op, const Request& request) {
    const ops::Heads<Index> heads(op, request.in[0].shape, request.in[1].shape);
    return request.each(request.out[1].elements(), [=](const Operands& at) {
        return Attention{inputs_of(op, heads, at, 0), at.outputs[0], at.outputs[1]};
    });
}

Kernel choose(const ops::AttentionGrad& op, const Request& request) {
    const ops::Heads<Index> heads(op.attention, request.out[0].shape, request.out[1].shape);
    return request.kernel([=](const Queue& on, const Operands& at) {
        const AttentionSlopes slopes{inputs_of(op.attention, heads, at, ops::AttentionGrad::own),
                                     at.inputs[0], at.inputs[1], at.inputs[2]};
        on.each(std::int64_t{heads.batch} * heads.queries * heads.count,
                QueryGrad{slopes, at.outputs[0]});
        on.each(std::int64_t{heads.batch} * heads.keys * heads.shared,
                KeyGrad{slopes, at.outputs[1], at.outputs[2]});
    });
}

}  // namespace tidemark::cuda
