#include "engine/ir/ops/sequence.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "engine/ir/backward.h"

namespace tidemark::ops {
namespace {

void expect_ids(const TensorType& type) {
    expect(type.dtype == DType::i32 && type.shape.size() == 2,
           "integers for each sample and place");
}

}  // namespace

TensorType positions_for(const Shape& shape) {
    const Extent x(shape);
    return {{x.batch, x.positions}, DType::i32};
}

Types Positions::infer(const Types& in) const {
    TensorType type = is_floating(in.at(0).dtype) ? positions_for(in[0].shape) : in[0];
    expect_ids(type);
    expect(first < type.shape[1] && step > 0, "a first place within the input");
    type.shape[1] = (type.shape[1] - 1 - first) / step + 1;
    return {type};
}

double Positions::flops(const Types& /*in*/, const Types& out) {
    return static_cast<double>(out[0].elements());
}

Types PositionMask::infer(const Types& in) {
    expect_ids(in.at(0));
    return {{{in[0].shape[0], 1, in[0].shape[1]}}};
}

void PositionMask::differentiate(Backward& back) {
    back.gradient();  // integers have none
}

Types Embedding::infer(const Types& in) {
    expect_ids(in.at(0));
    expect(in.at(1).shape.size() == 2, "a table with a row for each id");
    return {{{in[0].shape[0], in[1].shape[1], in[0].shape[1]}}};
}

void Embedding::differentiate(Backward& back) {
    back.derive(1, EmbeddingGrad{back.input_shape(1).front()}, {back.input(0), back.gradient()});
}

Types EmbeddingGrad::infer(const Types& in) const {
    const TensorType table{{rows, in.at(1).shape.at(1)}};
    expect(Embedding::infer({in[0], table}).front() == in[1], "dy shaped as the output");
    return {table};
}

float RoPE::frequency(std::int64_t pair) const {
    const float plain =
        1 / std::pow(base, static_cast<float>(2 * pair) / static_cast<float>(head_size));
    const auto [shortest, longest] = wavelengths;
    const float turns = plain / (2 * std::numbers::pi_v<float>);
    const float kept =
        longest > 0 ? std::clamp((turns - 1 / longest) / (1 / shortest - 1 / longest), 0.0f, 1.0f)
                    : 0;
    return direction * plain * (kept + (1 - kept) / factor);
}

Types RoPE::infer(const Types& in) const {
    expect(in.at(1) == positions_for(in[0].shape), "a position for each place");
    expect(head_size % 2 == 0 && in[0].shape.at(1) % head_size == 0, "whole heads of an even size");
    return {in[0]};
}

void RoPE::differentiate(Backward& back) const {
    back.derive(0, RoPE{head_size, base, -direction, factor, wavelengths},
                {back.gradient(), back.input(1)});
}

Types CacheUpdate::infer(const Types& in) {
    expect(in.at(2) == positions_for(in[1].shape), "a position for each place");
    expect(in[0].shape.at(0) == in[1].shape.at(0) && in[0].shape.at(1) == in[1].shape.at(1),
           "a cache of the same samples and channels");
    return {};
}

double CacheUpdate::flops(const Types& in, const Types& /*out*/) {
    return static_cast<double>(in[1].elements());
}

}  // namespace tidemark::ops
