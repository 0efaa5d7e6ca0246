#include "engine/ir/backward.h"

#include <utility>

#include "engine/ir/ops/elementwise.h"

namespace tidemark {

ValueId ValueMap::operator[](ValueId original) const {
    if (const auto found = own_.find(original); found != own_.end()) {
        return found->second;
    }
    return outer_ == nullptr ? original : (*outer_)[original];
}

Backward::Backward(Program& program, Instruction forward, ValueId gradient, Gradients& gradients,
                   const ValueMap& value_map)
    : Builder(program, forward.origin.in(Phase::backward)),
      forward_(std::move(forward)),
      gradient_(gradient),
      gradients_(gradients),
      value_map_(value_map) {}

void Backward::give(std::size_t index, ValueId contribution) {
    if (const auto [sum, is_first] =
            gradients_.try_emplace(forward_.inputs.at(index), contribution);
        !is_first) {
        sum->second = emit(ops::add, {sum->second, contribution});
    }
}

void Backward::derive(std::size_t index, Op op, std::vector<ValueId> inputs) {
    for (const ValueId contribution : emit_all(std::move(op), std::move(inputs))) {
        give(index++, contribution);
    }
}

}  // namespace tidemark
