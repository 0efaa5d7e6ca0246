#include "engine/backends/cuda/kernels/elementwise.h"

#include "engine/backends/cuda/choose.h"

namespace tidemark::cuda {

Kernel choose(const ops::Activate& op, const Request& request) {
    return request.each(
        [=](const Operands& at) { return Activate{at.inputs[0], at.outputs[0], op.function}; });
}

Kernel choose(const ops::ActivateGrad& op, const Request& request) {
    return request.each([=](const Operands& at) {
        return ActivateGrad{at.inputs[0], at.inputs[1], at.outputs[0], op.function};
    });
}

Kernel choose(const ops::Arithmetic& op, const Request& request) {
    return request.each([=](const Operands& at) {
        return Arithmetic{at.inputs[0], at.inputs[1], at.outputs[0], op.operation};
    });
}

Kernel choose(const ops::Rescale& op, const Request& request) {
    return request.each(
        [=](const Operands& at) { return Rescale{at.inputs[0], at.outputs[0], op}; });
}

Kernel choose(const ops::Dropout& op, const Request& request) {
    const Index sample_size = narrow(sample_of(request.in[0]).elements());
    return request.each([=](const Operands& at) {
        return Dropout{at.inputs[0], at.inputs[1], at.outputs[0], op, sample_size};
    });
}

Kernel choose(const ops::Cast& op, const Request& request) {
    if (op.to == DType::bf16) {
        return request.each(
            [](const Operands& at) { return ToBfloat16{at.inputs[0], at.outputs[0]}; });
    }
    return request.each(
        [](const Operands& at) { return FromBfloat16{at.inputs[0], at.outputs[0]}; });
}

Kernel choose(const ops::Fill& op, const Request& request) {
    return request.each(
        [value = op.value](const Operands& at) { return Fill{at.outputs[0], value}; });
}

Kernel choose(const ops::AddBias& /*op*/, const Request& request) {
    const Index channels = channels_of(request.in[0]);
    return request.each([=](const Operands& at) {
        return AddBias{at.inputs[0], at.inputs[1], at.outputs[0], channels, 1};
    });
}

}  // namespace tidemark::cuda
