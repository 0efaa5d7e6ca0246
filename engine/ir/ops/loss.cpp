#include "engine/ir/ops/loss.h"

#include <utility>

#include "engine/ir/backward.h"

namespace tidemark::ops {

TensorType classes_for(Shape logits) {
    expect(logits.size() >= 2, "logits with a class axis");
    logits.erase(logits.begin() + 1);
    return {std::move(logits), DType::i32};
}

Types CrossEntropy::infer(const Types& in) {
    expect(in.at(1) == classes_for(in[0].shape), "a class for each sample and position");
    return {{{1}}};
}

void CrossEntropy::differentiate(Backward& back) {
    back.derive(0, CrossEntropyGrad{}, {back.input(0), back.input(1), back.gradient()});
}

Types CrossEntropyGrad::infer(const Types& in) {
    expect(CrossEntropy::infer(in).front() == in.at(2), "dloss shaped as the loss");
    return {in[0]};
}

Types SquaredError::infer(const Types& in) {
    expect(in.at(0) == in.at(1), "a target shaped as the prediction");
    return {{{1}}};
}

void SquaredError::differentiate(Backward& back) {
    back.derive(0, SquaredErrorGrad{}, {back.input(0), back.input(1), back.gradient()});
}

Types SquaredErrorGrad::infer(const Types& in) {
    expect(SquaredError::infer(in).front() == in.at(2), "dloss shaped as the loss");
    return {in[0]};
}

}  // namespace tidemark::ops
