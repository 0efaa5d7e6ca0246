#include "engine/backends/cpu/simd/attention.h"

#include <algorithm>

#include "engine/backends/cpu/kernels.h"
#include "engine/backends/cpu/parallel.h"

namespace tidemark::cpu {
namespace {

/// The attention's own inputs begin at `own`.
AttentionTensors tensors_of(const ops::Attention& op, const ops::Heads<Index>& heads,
                            const Operands& at, std::size_t own, float* y, float* log_sums,
                            float* work) {
    return {op,
            heads,
            at.input(own),
            at.input(own + 1),
            at.input(own + 2),
            at.input<std::int32_t>(own + 3),
            at.input<std::int32_t>(own + 4),
            op.dropout.rate > 0 ? at.input<std::int32_t>(own + 5) : nullptr,
            y,
            log_sums,
            work};
}

/// `work(operands, item, room)` does one of `count` items.
template <class Work>
Kernel tiled_kernel(const Request& request, Index floats, Index count, const Work& work) {
    const auto threads = static_cast<int>(std::min<Index>(request.threads, count));
    const auto launch = [=](const Operands& at) {
        for_each_task(count, threads, at.scratch_as<float>(), floats,
                      [&](Index item, float* room) { work(at, item, room); });
    };
    return plain_kernel("simd", launch, bytes_for<float>(threads * floats));
}

}  // namespace

Kernel choose(const ops::Attention& op, const Request& request) {
    const ops::Heads<Index> heads(op, request.in[0].shape, request.in[1].shape);
    const Index tiles = divide_up(heads.queries, AttentionTensors::tile);
    return tiled_kernel(request, AttentionTensors::work_floats(heads.size),
                        heads.batch * heads.count * tiles,
                        [=](const Operands& at, Index item, float* room) {
                            // Under a causal mask the last queries take longest, so they go first.
                            attend({tensors_of(op, heads, at, 0, at.output(0), at.output(1), room),
                                    item / tiles / heads.count, item / tiles % heads.count,
                                    (tiles - 1 - item % tiles) * AttentionTensors::tile});
                        });
}

Kernel choose(const ops::AttentionGrad& op, const Request& request) {
    constexpr std::size_t own = ops::AttentionGrad::own;
    const ops::Heads<Index> heads(op.attention, request.in[own].shape, request.in[own + 1].shape);
    return tiled_kernel(
        request, AttentionBackward::work_floats(heads), heads.batch * heads.shared,
        [=](const Operands& at, Index item, float* room) {
            differentiate_attention(
                {tensors_of(op.attention, heads, at, own, at.input(1), at.input(2), room),
                 item / heads.shared, item % heads.shared, at.input(0), at.output(0), at.output(1),
                 at.output(2)});
        });
}

}  // namespace tidemark::cpu
