#include <algorithm>
#include <functional>

#include "engine/backends/reference/kernels.h"

namespace tidemark::reference {
namespace {

/// Calls `visit(a, b)` for each element of `first`, and the one of `second` that `relate` turns its
/// index into.
template <class Relate, class Visit>
void for_each_pair(Tensor& first, Tensor& second, const Relate& relate, const Visit& visit) {
    for (std::size_t place = 0; place < first.floats().size(); ++place) {
        Shape index = index_at(place, first.shape());
        relate(index);
        visit(first.floats()[place], second.floats()[place_of(index, second.shape())]);
    }
}

void gather(float& first, float second) {
    first = second;
}

void scatter(float first, float& second) {
    second += first;
}

auto into_whole(const ops::Slice& slice) {
    return
        [slice](Shape& index) { index[slice.axis] = slice.begin + index[slice.axis] * slice.step; };
}

auto into_smaller(const Shape& shape) {
    return [shape](Shape& index) {
        std::ranges::transform(index, shape, index.begin(), std::modulus<>{});
    };
}

auto into_depth(std::int64_t factor) {
    return [factor](Shape& index) {
        for (std::size_t axis = 2; axis < index.size(); ++axis) {
            index[1] = index[1] * factor + index[axis] % factor;
            index[axis] /= factor;
        }
    };
}

}  // namespace

void compute(const ops::Reshape& /*op*/, Call& call) {
    std::ranges::copy(call.input(0), call.output().begin());
}

void compute(const ops::Slice& op, Call& call) {
    for_each_pair(call.out[0], call.in[0], into_whole(op), gather);
}

void compute(const ops::Pad& op, Call& call) {
    for_each_pair(call.in[0], call.out[0], into_whole(op.slice), scatter);
}

void compute(const ops::Concat& /*op*/, Call& call) {
    ops::Slice place;
    for (Tensor& part : call.in) {
        for_each_pair(part, call.out[0], into_whole(place), scatter);
        place.begin += part.shape()[1];
    }
}

void compute(const ops::Broadcast& /*op*/, Call& call) {
    for_each_pair(call.out[0], call.in[0], into_smaller(call.in[0].shape()), gather);
}

void compute(const ops::ReduceSum& op, Call& call) {
    for_each_pair(call.in[0], call.out[0], into_smaller(op.shape), scatter);
}

void compute(const ops::ReduceMax& op, Call& call) {
    std::ranges::fill(call.output(), -HUGE_VALF);
    for_each_pair(call.in[0], call.out[0], into_smaller(op.shape),
                  [](float x, float& highest) { highest = std::max(highest, x); });
}

void compute(const ops::SpaceToDepth& op, Call& call) {
    for_each_pair(call.in[0], call.out[0], into_depth(op.factor), scatter);
}

void compute(const ops::DepthToSpace& op, Call& call) {
    for_each_pair(call.out[0], call.in[0], into_depth(op.factor), gather);
}

void compute(const ops::Subsample& /*op*/, Call& call) {
    auto next = call.output().begin();
    for (const Tensor& input : call.in) {
        for (std::int64_t draw = 0; draw < ops::Subsample::each; ++draw) {
            *next++ = input.floats()[ops::Subsample::element(draw, input.type().elements())];
        }
    }
}

}  // namespace tidemark::reference
