#include "engine/ir/ops/normalization.h"

#include "engine/ir/backward.h"

namespace tidemark::ops {
namespace {

/// Checks that the `count` inputs from `first` on have a value for each channel.
TensorType expect_per_channel(const Types& in, std::size_t first, std::size_t count) {
    expect(in.size() == first + count, "another number of inputs");
    TensorType per_channel{{in[0].shape.at(1)}};
    for (std::size_t index = first; index < in.size(); ++index) {
        expect(in[index] == per_channel, "one value for each channel");
    }
    return per_channel;
}

}  // namespace

Types BatchNorm::infer(const Types& in) {
    const TensorType per_channel = expect_per_channel(in, 1, 2);
    return {in[0], per_channel, per_channel};
}

void BatchNorm::differentiate(Backward& back) const {
    const auto gradients = back.emit_all(
        BatchNormGrad{eps},
        {back.gradient(), back.input(0), back.input(1), back.output(1), back.output(2)});
    for (std::size_t index = 0; index < gradients.size(); ++index) {
        back.give(index, gradients[index]);
    }
}

Types Normalize::infer(const Types& in) {
    expect_per_channel(in, 1, 4);
    return {in[0]};
}

Types BatchNormGrad::infer(const Types& in) {
    const TensorType per_channel = expect_per_channel(in, 2, 3);
    expect(in[0] == in[1], "dy shaped as x");
    return {in[0], per_channel, per_channel};
}

Types MovingAverage::infer(const Types& in) {
    expect(in.at(0) == in.at(1), "equal shapes");
    return {};
}

}  // namespace tidemark::ops
