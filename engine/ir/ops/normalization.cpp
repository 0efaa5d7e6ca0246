#include "engine/ir/ops/normalization.h"

#include "engine/ir/backward.h"
#include "engine/ir/ops/elementwise.h"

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
    const ValueId dy = back.gradient();
    const ValueId x = back.input(0);
    const ValueId mean = back.output(1);
    const ValueId variance = back.output(2);
    const auto sums = back.emit_all(BatchNormWeightGrad{eps}, {dy, x, mean, variance});
    back.derive(0, BatchNormGrad{eps}, {dy, x, back.input(1), mean, variance, sums[0], sums[1]});
    back.give(1, sums[0]);
    back.give(2, sums[1]);
}

// Each half can then join a fused op: one after what makes x, and one before what reads y.
std::vector<ValueId> BatchNorm::decompose(Builder& builder, std::span<const ValueId> in) const {
    const std::vector<ValueId> moments = builder.emit_all(Moments{}, {in[0]});
    const ValueId y = builder.emit(Normalize{eps}, {in[0], in[1], in[2], moments[0], moments[1]});
    return {y, moments[0], moments[1]};
}

Types Moments::infer(const Types& in) {
    const TensorType per_channel = expect_per_channel(in, 1, 0);
    return {per_channel, per_channel};
}

Types Normalize::infer(const Types& in) {
    expect_per_channel(in, 1, 4);
    return {in[0]};
}

void Normalize::differentiate(Backward& back) const {
    const ValueId zeros = back.emit(Fill{back.input_shape(1), 0}, {});
    back.derive(0, *this, {back.gradient(), back.input(1), zeros, zeros, back.input(4)});
}

Types BatchNormWeightGrad::infer(const Types& in) {
    const TensorType per_channel = expect_per_channel(in, 2, 2);
    expect(in[0] == in[1], "dy shaped as x");
    return {per_channel, per_channel};
}

Types BatchNormGrad::infer(const Types& in) {
    expect_per_channel(in, 2, 5);
    expect(in[0] == in[1], "dy shaped as x");
    return {in[0]};
}

Types MovingAverage::infer(const Types& in) {
    expect(in.at(0) == in.at(1), "equal shapes");
    return {};
}

Types GroupNorm::infer(const Types& in) const {
    expect(expect_per_channel(in, 1, 2).elements() % groups == 0,
           "channels that divide into the groups");
    const TensorType per_group{{in[0].shape[0], groups}};
    return {in[0], per_group, per_group};
}

void GroupNorm::differentiate(Backward& back) const {
    back.derive(0, GroupNormGrad{groups, eps},
                {back.gradient(), back.input(0), back.input(1), back.output(1), back.output(2)});
}

Types GroupNormGrad::infer(const Types& in) const {
    expect(GroupNorm{groups}.infer({in.at(1), in.at(2), in[2]}) == Types{in[0], in.at(3), in.at(4)},
           "dy and statistics shaped as the outputs");
    return {in[0], in[2], in[2]};
}

}  // namespace tidemark::ops
