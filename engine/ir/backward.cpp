#include "engine/ir/backward.h"

#include <utility>

namespace tidemark {

Backward::Backward(Program& program, Instruction forward, ValueId gradient, Gradients& gradients)
    : program_(program), forward_(std::move(forward)), gradient_(gradient), gradients_(gradients) {}

std::vector<ValueId> Backward::emit_all(Op op, std::vector<ValueId> inputs) {
    return program_.emit(std::move(op), std::move(inputs),
                         {forward_.origin.block, Phase::backward});
}

void Backward::give(std::size_t index, ValueId contribution) {
    std::optional<ValueId>& sum = gradients_.at(input(index));
    sum = sum ? emit_all(ops::Add{}, {*sum, contribution}).front() : contribution;
}

void Backward::derive(std::size_t index, Op op, std::vector<ValueId> inputs) {
    give(index, emit_all(std::move(op), std::move(inputs)).front());
}

}  // namespace tidemark
