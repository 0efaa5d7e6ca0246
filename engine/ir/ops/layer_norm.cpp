#include "engine/ir/ops/layer_norm.h"

#include <utility>

#include "engine/ir/backward.h"
#include "engine/ir/ops/elementwise.h"
#include "engine/ir/ops/linear.h"
#include "engine/ir/ops/rearrange.h"

namespace tidemark::ops {
namespace {

/// At each position, the mean over the channels plus `offset`.
ValueId channel_mean(Builder& builder, ValueId x, float offset = 0) {
    ReduceSum sum{builder.shape(x)};
    const float share = 1 / static_cast<float>(std::exchange(sum.shape.at(1), 1));
    return builder.emit(Rescale{share, offset}, {builder.emit(sum, {x})});
}

/// x combined with a value for each position.
ValueId with_each(Builder& builder, const Arithmetic& op, ValueId x, ValueId each) {
    return builder.emit(op, {x, builder.emit(Broadcast{builder.shape(x)}, {each})});
}

struct Standardized {
    ValueId x;
    /// What each position was multiplied by.
    ValueId gain;
};

Standardized standardize(Builder& builder, const LayerNorm& norm, ValueId x) {
    const ValueId centred =
        norm.rms ? x : with_each(builder, subtract, x, channel_mean(builder, x));
    const ValueId variance =
        channel_mean(builder, builder.emit(multiply, {centred, centred}), norm.eps);
    const ValueId gain = builder.emit(Activate{Function::rsqrt}, {variance});
    return {with_each(builder, multiply, centred, gain), gain};
}

}  // namespace

Types LayerNorm::infer(const Types& in) const {
    expect(in.size() == (rms ? 2 : 3) && in[1] == in.back(), "a scale and any shift of one shape");
    return ChannelScale::infer(in);
}

void LayerNorm::differentiate(Backward& back) const {
    const std::vector gradients =
        back.emit_all(LayerNormGrad{*this}, {back.gradient(), back.input(0), back.input(1)});
    for (std::size_t index = 0; index < back.input_count(); ++index) {
        back.give(index, gradients[index]);
    }
}

std::vector<ValueId> LayerNorm::decompose(Builder& builder, std::span<const ValueId> in) const {
    const ValueId y = builder.emit(ChannelScale{}, {standardize(builder, *this, in[0]).x, in[1]});
    return {rms ? y : builder.emit(AddBias{}, {y, in[2]})};
}

Types LayerNormGrad::infer(const Types& in) {
    expect(in.at(0) == ChannelScale::infer({in.at(1), in.at(2)}).front(), "dy shaped as x");
    return {in[0], in[2], in[2]};
}

std::vector<ValueId> LayerNormGrad::decompose(Builder& builder, std::span<const ValueId> in) const {
    const auto [standard, gain] = standardize(builder, norm, in[1]);
    const ValueId dscale = builder.emit(ChannelSum{}, {builder.emit(multiply, {in[0], standard})});
    const ValueId dshift = builder.emit(ChannelSum{}, {in[0]});
    const ValueId g = builder.emit(ChannelScale{}, {in[0], in[2]});
    const ValueId along = channel_mean(builder, builder.emit(multiply, {g, standard}));
    const ValueId centred =
        norm.rms ? g : with_each(builder, subtract, g, channel_mean(builder, g));
    const ValueId across =
        builder.emit(subtract, {centred, with_each(builder, multiply, standard, along)});
    return {with_each(builder, multiply, across, gain), dscale, dshift};
}

}  // namespace tidemark::ops
