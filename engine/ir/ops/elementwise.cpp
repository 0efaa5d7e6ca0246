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

Types Arithmetic::infer(const Types& in) {
    return same_as_both(in);
}

void Arithmetic::differentiate(Backward& back) const {
    const ValueId dy = back.gradient();
    switch (operation) {
    case Operation::add:
        back.give(0, dy);
        back.give(1, dy);
        break;
    case Operation::subtract:
        back.give(0, dy);
        back.derive(1, Rescale{-1}, {dy});
        break;
    case Operation::multiply:
        back.derive(0, multiply, {dy, back.input(1)});
        back.derive(1, multiply, {dy, back.input(0)});
        break;
    case Operation::divide:
        const ValueId da = back.emit(divide, {dy, back.input(1)});
        back.derive(1, Rescale{-1}, {back.emit(multiply, {da, back.output(0)})});
        back.give(0, da);
        break;
    }
}

Types Rescale::infer(const Types& in) {
    return {in.at(0)};
}

void Rescale::differentiate(Backward& back) const {
    back.give(0, factor == 1 ? back.gradient() : back.emit(Rescale{factor}, {back.gradient()}));
}

Types Dropout::infer(const Types& in) {
    expect(in.at(1) == TensorType{{key_size}, DType::i32}, "a key of three integers");
    return {in[0]};
}

void Dropout::differentiate(Backward& back) const {
    back.derive(0, *this, {back.gradient(), back.input(1)});
}

Types Cast::infer(const Types& in) const {
    expect(is_floating(in.at(0).dtype) && is_floating(to) && in[0].dtype != to,
           "one floating-point type to make another of");
    return {{in[0].shape, to}};
}

Types Fill::infer(const Types& in) const {
    expect(in.empty(), "no inputs");
    return {{shape}};
}

void Fill::differentiate(Backward& back) {
    back.gradient();  // it goes no further
}

}  // namespace tidemark::ops
