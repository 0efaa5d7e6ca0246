#include "engine/ir/ops/optimizer.h"

namespace tidemark::ops {
namespace {

Types check_update(const Types& in, std::size_t states) {
    expect(in.size() == states + 3, "a weight, its state, its gradient and the rates");
    for (std::size_t index = 1; index + 1 < in.size(); ++index) {
        expect(in[index] == in[0], "state and gradient shaped as the weight");
    }
    expect(in.back().shape == Shape{rates::count}, "the rates last");
    return {};
}

}  // namespace

Types Accumulate::infer(const Types& in) {
    return check_update(in, 0);
}

Types SquareSum::infer(const Types& in) {
    expect(in.size() == 1 || (in.size() == 2 && in[1].shape == Shape{1}),
           "a tensor, and perhaps a sum");
    return {{{1}}};
}

Types Clip::infer(const Types& in) {
    expect(in.at(0).shape == Shape{rates::count} && in.at(1).shape == Shape{1},
           "the rates and a sum");
    return {in[0]};
}

Types SgdUpdate::infer(const Types& in) const {
    return check_update(in, momentum == 0 ? 0 : 1);
}

Types AdamUpdate::infer(const Types& in) {
    return check_update(in, 2);
}

Types AdafactorUpdate::states_for(const TensorType& weight) {
    if (weight.shape.size() < 2) {
        return {weight};
    }
    Types states{weight, weight};
    states[0].shape.back() = 1;
    states[1].shape[weight.shape.size() - 2] = 1;
    return states;
}

Types AdafactorUpdate::infer(const Types& in) {
    expect(in.size() > 3 && Types(in.begin() + 1, in.end() - 2) == states_for(in[0]),
           "a weight, and its variance or that of its rows and columns");
    return check_update({in[0], in[in.size() - 2], in.back()}, 0);
}

}  // namespace tidemark::ops
