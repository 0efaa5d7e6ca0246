#include "engine/ir/ops/rearrange.h"

#include <algorithm>

#include "engine/ir/backward.h"

namespace tidemark::ops {

bool Reshape::is_channels_last_view(const Shape& from) const {
    const Extent before(from);
    const Extent after(shape);
    return before.channels == after.channels || (before.lies_in_order() && after.lies_in_order());
}

Types Reshape::infer(const Types& in) const {
    expect(in.at(0).elements() == element_count(shape) && in[0].shape.at(0) == shape.at(0),
           "as many samples and elements as before");
    return {{shape}};
}

void Reshape::differentiate(Backward& back) {
    back.derive(0, Reshape{back.input_shape(0)}, {back.gradient()});
}

Types Slice::infer(const Types& in) const {
    Shape shape = in.at(0).shape;
    expect(axis > 0 && count > 0 && begin + (count - 1) * step < shape.at(axis),
           "positions within an axis that is not the batch");
    shape[axis] = count;
    return {{shape}};
}

void Slice::differentiate(Backward& back) const {
    back.derive(0, Pad{*this, back.input_shape(0)[axis]}, {back.gradient()});
}

Types Pad::infer(const Types& in) const {
    Shape shape = in.at(0).shape;
    shape.at(slice.axis) = size;
    expect(slice.infer({{shape}}) == in, "an input shaped as the slice");
    return {{shape}};
}

void Pad::differentiate(Backward& back) const {
    back.derive(0, slice, {back.gradient()});
}

Types Concat::infer(const Types& in) {
    Shape joined = in.at(0).shape;
    joined.at(1) = 0;
    for (const TensorType& part : in) {
        Shape others = part.shape;
        others.at(1) = joined[1];
        expect(others == joined, "shapes that differ in their channels alone");
        joined[1] += part.shape[1];
    }
    return {{joined}};
}

void Concat::differentiate(Backward& back) {
    Slice part;
    for (std::size_t index = 0; index < back.input_count(); ++index) {
        part.count = back.input_shape(index)[1];
        back.derive(index, part, {back.gradient()});
        part.begin += part.count;
    }
}

Types Broadcast::infer(const Types& in) const {
    const auto stretches = [](std::int64_t from, std::int64_t to) {
        return from == to || from == 1;
    };
    expect(std::ranges::equal(in.at(0).shape, shape, stretches) && in[0].shape.at(0) == shape[0],
           "sizes that are equal or 1, and the same batch");
    return {{shape}};
}

void Broadcast::differentiate(Backward& back) {
    back.derive(0, ReduceSum{back.input_shape(0)}, {back.gradient()});
}

Types ReduceSum::infer(const Types& in) const {
    Broadcast{in.at(0).shape}.infer({{shape}});
    return {{shape}};
}

void ReduceSum::differentiate(Backward& back) {
    back.derive(0, Broadcast{back.input_shape(0)}, {back.gradient()});
}

Types ReduceMax::infer(const Types& in) const {
    return ReduceSum{shape}.infer(in);
}

Types SpaceToDepth::infer(const Types& in) const {
    Shape shape = in.at(0).shape;
    for (std::size_t axis = 2; axis < shape.size(); ++axis) {
        expect(shape[axis] % factor == 0, "sizes that the factor divides");
        shape[axis] /= factor;
        shape[1] *= factor;
    }
    return {{shape}};
}

void SpaceToDepth::differentiate(Backward& back) const {
    back.derive(0, DepthToSpace{factor}, {back.gradient()});
}

Types DepthToSpace::infer(const Types& in) const {
    Shape shape = in.at(0).shape;
    for (std::size_t axis = 2; axis < shape.size(); ++axis) {
        expect(shape[1] % factor == 0, "channels that the factor divides once for each axis");
        shape[1] /= factor;
        shape[axis] *= factor;
    }
    return {{shape}};
}

void DepthToSpace::differentiate(Backward& back) const {
    back.derive(0, SpaceToDepth{factor}, {back.gradient()});
}

Types Subsample::infer(const Types& in) {
    return {{{each * std::ssize(in)}}};
}

}  // namespace tidemark::ops
