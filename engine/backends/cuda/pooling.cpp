#include "engine/backends/cuda/kernels/pooling.h"

#include "engine/backends/cuda/choose.h"

namespace tidemark::cuda {

namespace {

Kernel stretch_kernel(const ops::Upsample& op, const Request& request, bool back) {
    const Box from = box_of(request.in[0].shape);
    const Box to = box_of(request.out[0].shape);
    const Stretch stretch{back ? to : from, back ? from : to, triple_of(op.scale, 1), op.linear};
    const Index channels = channels_of(request.in[0]);
    return request.each([=](const Operands& at) {
        return Upsample{at.inputs[0], at.outputs[0], stretch, channels, back};
    });
}

}  // namespace

Kernel choose(const ops::MaxPool& op, const Request& request) {
    const Slide slide = slide_of(op.window, request.in[0].shape);
    const Index channels = channels_of(request.in[0]);
    return request.each(
        [=](const Operands& at) { return MaxPool{at.inputs[0], at.outputs[0], slide, channels}; });
}

Kernel choose(const ops::MaxPoolGrad& op, const Request& request) {
    const Slide slide = slide_of(op.window, request.in[1].shape);
    const Index channels = channels_of(request.in[0]);
    const std::int64_t outputs = request.in[0].elements();
    const std::int64_t inputs = request.in[1].elements();
    const auto body = [=](const Queue& on, const Operands& at) {
        on.each(outputs, PoolWinners{at.inputs[1], at.scratch, slide, channels});
        on.each(inputs, PoolGrad{at.inputs[0], at.scratch, at.outputs[0], slide, channels, false});
    };
    return request.kernel(body, bytes_for<Index>(outputs));
}

Kernel choose(const ops::AvgPool& op, const Request& request) {
    const Slide slide = slide_of(op.window, request.in[0].shape);
    const Index channels = channels_of(request.in[0]);
    return request.each([=](const Operands& at) {
        return AvgPool{at.inputs[0], at.outputs[0], slide, channels, op.counts_padding};
    });
}

Kernel choose(const ops::AvgPoolGrad& op, const Request& request) {
    const Slide slide = slide_of(op.pool.window, op.input_shape);
    const Index channels = channels_of(request.in[0]);
    return request.each([=](const Operands& at) {
        return PoolGrad{at.inputs[0], nullptr,  at.outputs[0],
                        slide,        channels, op.pool.counts_padding};
    });
}

Kernel choose(const ops::Upsample& op, const Request& request) {
    return stretch_kernel(op, request, false);
}

Kernel choose(const ops::UpsampleGrad& op, const Request& request) {
    return stretch_kernel(op.upsample, request, true);
}

}  // namespace tidemark::cuda
