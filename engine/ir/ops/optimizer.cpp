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

}  // namespace tidemark::ops
