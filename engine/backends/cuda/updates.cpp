#include "engine/backends/cuda/kernels/updates.h"

#include "engine/backends/cuda/choose.h"
#include "engine/backends/cuda/kernels/adafactor.h"

namespace tidemark::cuda {

Kernel choose(const ops::Accumulate& /*op*/, const Request& request) {
    return request.each(request.in[0].elements(), [](const Operands& at) {
        return Accumulate{at.inputs[0], at.inputs[1], at.inputs[2]};
    });
}

Kernel choose(const ops::SquareSum& /*op*/, const Request& request) {
    return request.reduce(reduce_shape(1, request.in[0].elements(), 1), [](const Operands& at) {
        return SquareSum{at.inputs[0], at.inputs.size() > 1 ? at.inputs[1] : nullptr,
                         at.outputs[0]};
    });
}

Kernel choose(const ops::Clip& op, const Request& request) {
    return request.each([=](const Operands& at) {
        return Clip{at.inputs[0], at.inputs[1], at.outputs[0], op.limit};
    });
}

Kernel choose(const ops::SgdUpdate& op, const Request& request) {
    return request.each(request.in[0].elements(), [=](const Operands& at) {
        return SgdUpdate{at.inputs[0], at.inputs[1], at.inputs[at.inputs.size() - 2],
                         at.inputs.back(), op};
    });
}

Kernel choose(const ops::AdamUpdate& op, const Request& request) {
    return request.each(request.in[0].elements(), [=](const Operands& at) {
        return AdamUpdate{at.inputs[0], at.inputs[1], at.inputs[2], at.inputs[3], at.inputs[4], op};
    });
}

Kernel choose(const ops::AdafactorUpdate& op, const Request& request) {
    const std::int64_t count = request.in[0].elements();
    const bool is_factored = request.in[0].shape.size() > 1;
    const ops::Matrices<Index> x(is_factored ? request.in[0].shape : Shape{count, 1});
    const ReduceShape rows = reduce_shape(count / x.columns, x.columns, x.column_stride);
    const ReduceShape columns = reduce_shape(count / x.rows, x.rows, x.row_stride);
    const ReduceShape matrices = reduce_shape(x.count, x.rows, x.interleaved);
    const ReduceShape all = reduce_shape(1, count, 1);
    ScratchParts parts;
    parts.add(std::max(
        {partial_bytes<AdafactorVariances>(rows), partial_bytes<AdafactorVariances>(columns),
         partial_bytes<AdafactorMeans>(matrices), partial_bytes<AdafactorStride>(all)}));
    const Bytes means = parts.add(bytes_for<float>(x.count));
    const Bytes stride = parts.add(bytes_for<float>(1));
    const auto body = [=](const Queue& on, const Operands& at) {
        std::byte* gradient = at.inputs[at.inputs.size() - 2];
        std::byte* rates = at.inputs.back();
        AdafactorDirection direction{gradient, rates, at.inputs[1], nullptr, nullptr, x};
        on.reduce(rows, AdafactorVariances{at.inputs[1], gradient, rates, x, true}, at.scratch);
        if (is_factored) {
            on.reduce(columns, AdafactorVariances{at.inputs[2], gradient, rates, x, false},
                      at.scratch);
            on.reduce(matrices, AdafactorMeans{at.inputs[1], at.scratch + means, x}, at.scratch);
            direction.columns = at.inputs[2];
            direction.means = at.scratch + means;
        }
        on.reduce(all,
                  AdafactorStride{at.inputs[0], direction, at.scratch + stride, op.rate_factor,
                                  static_cast<float>(count)},
                  at.scratch);
        on.each(count, AdafactorUpdate{at.inputs[0], direction, at.scratch + stride, op});
    };
    return request.kernel(body, parts.total);
}

}  // namespace tidemark::cuda
