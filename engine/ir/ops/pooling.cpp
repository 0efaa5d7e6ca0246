#include "engine/ir/ops/pooling.h"

#include "engine/ir/backward.h"

namespace tidemark::ops {
namespace {

TensorType pooled(const Window& window, const Shape& x) {
    expect(x.size() == window.size() + 2, "a window axis for each spatial axis");
    return {slide(window, x, x[1])};
}

}  // namespace

Types MaxPool::infer(const Types& in) const {
    return {pooled(window, in.at(0).shape)};
}

void MaxPool::differentiate(Backward& back) const {
    back.derive(0, MaxPoolGrad{window}, {back.gradient(), back.input(0)});
}

Types MaxPoolGrad::infer(const Types& in) const {
    expect(pooled(window, in.at(1).shape) == in[0], "dy shaped as the output");
    return {in[1]};
}

Types AvgPool::infer(const Types& in) const {
    return {pooled(window, in.at(0).shape)};
}

void AvgPool::differentiate(Backward& back) const {
    back.derive(0, AvgPoolGrad{*this, back.input_shape(0)}, {back.gradient()});
}

Types AvgPoolGrad::infer(const Types& in) const {
    expect(pooled(pool.window, input_shape) == in.at(0), "dy shaped as the output");
    return {{input_shape}};
}

Types SpatialMean::infer(const Types& in) {
    const Shape& x = in.at(0).shape;
    return {{{x.at(0), x.at(1)}}};
}

void SpatialMean::differentiate(Backward& back) {
    back.derive(0, SpatialMeanGrad{back.input_shape(0)}, {back.gradient()});
}

Types SpatialMeanGrad::infer(const Types& in) const {
    expect(SpatialMean::infer({{input_shape}}) == in, "dy shaped as the output");
    return {{input_shape}};
}

Types Upsample::infer(const Types& in) const {
    Shape shape = in.at(0).shape;
    expect(shape.size() == scale.size() + 2, "a scale for each spatial axis");
    for (std::size_t axis = 0; axis < scale.size(); ++axis) {
        shape[axis + 2] = element_count({shape[axis + 2], scale[axis]});
    }
    return {{shape}};
}

void Upsample::differentiate(Backward& back) const {
    back.derive(0, UpsampleGrad{*this, back.input_shape(0)}, {back.gradient()});
}

Types UpsampleGrad::infer(const Types& in) const {
    expect(upsample.infer({{input_shape}}) == in, "dy shaped as the output");
    return {{input_shape}};
}

}  // namespace tidemark::ops
