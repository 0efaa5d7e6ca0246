#include "engine/ir/backward.h"

#include <utility>

namespace tidemark {

ValueId ValueMap::operator[](ValueId original) const {
    if (const auto found = own_.find(original); found != own_.end()) {
        return found->second;
    }
    return outer_ == nullptr ? original : (*outer_)[original];
}

Backward::Backward(Program& program, Instruction forward, ValueId gradient, Gradients& gradients,
                   const ValueMap& value_map)
    : program_(program),
      forward_(std::move(forward)),
      gradient_(gradient),
      gradients_(gradients),
      value_map_(value_map) {}

std::vector<ValueId> Backward::emit_all(Op op, std::vector<ValueId> inputs) {
    return program_.emit(std::move(op), std::move(inputs), forward_.origin.in(Phase::backward));
}

ValueId Backward::emit(Op op, std::vector<ValueId> inputs) {
    return emit_all(std::move(op), std::move(inputs)).front();
}

void Backward::give(std::size_t index, ValueId contribution) {
    std::optional<ValueId>& sum = gradients_.at(forward_.inputs.at(index));
    sum = sum ? emit(ops::add, {*sum, contribution}) : contribution;
}

void Backward::derive(std::size_t index, Op op, std::vector<ValueId> inputs) {
    for (const ValueId contribution : emit_all(std::move(op), std::move(inputs))) {
        give(index++, contribution);
    }
}

}  // namespace tidemark
