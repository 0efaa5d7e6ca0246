#include "engine/ir/ops/elementwise.h"

#include "engine/ir/backward.h"

namespace tidemark::ops {
namespace {

Types same_as_both(const Types& in) {
    expect(in.size() == 2 && in[0] == in[1], "two inputs of one shape");
    return {in[0]};
}

}  // namespace

Types Activate::infer(const Types& in) {
    return {in.at(0)};
}

void Activate::differentiate(Backward& back) const {
    const ValueId kept = derives_from_output(function) ? back.output(0) : back.input(0);
    back.derive(0, ActivateGrad{function}, {back.gradient(), kept});
}

Types ActivateGrad::infer(const Types& in) {
    return same_as_both(in);
}

Types Add::infer(const Types& in) {
    return same_as_both(in);
}

void Add::differentiate(Backward& back) {
    back.give(0, back.gradient());
    back.give(1, back.gradient());
}

Types Fill::infer(const Types& in) const {
    expect(in.empty(), "no inputs");
    return {{shape}};
}

}  // namespace tidemark::ops
