#include "engine/backends/cuda/kernels/metrics.h"

#include "engine/backends/cuda/choose.h"

namespace tidemark::cuda {

namespace {

template <class Term>
Kernel sum_over_positions(const Request& request) {
    const Extent x(request.in[0].shape);
    return request.reduce(
        reduce_shape(x.batch * x.channels, x.positions, x.channels), [x](const Operands& at) {
            return Term{{at.inputs[0], at.inputs[1], narrow(x.positions), narrow(x.channels)},
                        at.outputs[0]};
        });
}

}  // namespace

Kernel choose(const ops::CompareClasses& /*op*/, const Request& request) {
    const Extent x(request.in[0].shape);
    const bool has_classes = request.in[1].dtype == DType::i32;
    return request.each([=](const Operands& at) {
        const Logits logits{at.inputs[0], has_classes ? at.inputs[1] : nullptr, narrow(x.channels)};
        return CompareClasses{logits,        has_classes ? nullptr : at.inputs[1],
                              at.outputs[0], at.outputs[1],
                              at.outputs[2], narrow(x.positions)};
    });
}

Kernel choose(const ops::CountLabels& /*op*/, const Request& request) {
    return sum_over_positions<CountLabels>(request);
}

Kernel choose(const ops::AbsoluteError& /*op*/, const Request& request) {
    return sum_over_positions<AbsoluteError>(request);
}

}  // namespace tidemark::cuda
