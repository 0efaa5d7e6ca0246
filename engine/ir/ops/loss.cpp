#include "engine/ir/ops/loss.h"

#include <utility>

#include "engine/ir/backward.h"

namespace tidemark::ops {

TensorType classes_for(Shape logits) {
    expect(logits.size() >= 2, "logits with a class axis");
    logits.erase(logits.begin() + 1);
    return {std::move(logits), DType::i32};
}

Types CrossEntropy::infer(const Types& in) const {
    expect(weights.empty() || std::ssize(weights) == in.at(0).shape.at(1),
           "a weight for each class");
    expect(in.at(1) == classes_for(in[0].shape) || in[1] == in[0],
           "a class, or probabilities, for each sample and position");
    return {{{1}}, {{sums::count}}};
}

void CrossEntropy::differentiate(Backward& back) const {
    back.derive(0, CrossEntropyGrad{*this},
                {back.input(0), back.input(1), back.output(1), back.gradient()});
}

Types CrossEntropyGrad::infer(const Types& in) const {
    expect(loss.infer(in) == Types{in.at(3), in[2]}, "sums and dloss shaped as the outputs");
    return {in[0]};
}

Types Dice::infer(const Types& in) {
    expect(in.at(1).dtype == DType::i32, "classes");
    return {CrossEntropy{}.infer(in).front(), {{2, in[0].shape[1]}}};
}

void Dice::differentiate(Backward& back) {
    back.derive(0, DiceGrad{}, {back.input(0), back.input(1), back.output(1), back.gradient()});
}

Types DiceGrad::infer(const Types& in) {
    expect(Dice::infer(in) == Types{in.at(3), in[2]}, "sums and dloss shaped as the outputs");
    return {in[0]};
}

Types MeanGrad::infer(const Types& in) {
    expect(in.at(1).shape == Shape{sums::count} && in.at(2).shape == Shape{1}, "sums and dloss");
    return {in[0]};
}

std::int64_t MeanDistance::unit_stride(const Shape& prediction) const {
    const Extent x(prediction);
    return units.empty() || x.channels > 1 ? 1 : x.positions / std::ssize(units);
}

Types MeanDistance::infer(const Types& in) const {
    expect(in.at(0) == in.at(1), "a target shaped as the prediction");
    const Extent x(in[0].shape);
    expect(units.size() <= 1 || std::ssize(units) == x.channels ||
               (x.channels == 1 && x.positions % std::ssize(units) == 0),
           "a unit for each channel, or for equal parts of the only one");
    expect(units.empty() || distance != Distance::logistic, "no units for probabilities");
    expect(positive_weights.empty() ||
               (distance == Distance::logistic && std::ssize(positive_weights) == x.channels),
           "a weight for each channel of probabilities");
    return {{{1}}, {{sums::count}}};
}

void MeanDistance::differentiate(Backward& back) const {
    back.derive(0, MeanDistanceGrad{distance, positive_weights},
                {back.input(0), back.input(1), back.output(1), back.gradient()});
}

Types MeanDistanceGrad::infer(const Types& in) {
    expect(MeanDistance{}.infer(in) == Types{in.at(3), in[2]},
           "sums and dloss shaped as the outputs");
    return {in[0]};
}

}  // namespace tidemark::ops
