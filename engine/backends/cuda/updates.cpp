#include "engine/backends/cuda/kernels/updates.h"

#include "engine/backends/cuda/choose.h"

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

}  // namespace tidemark::cuda
