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

Backward::Backward(Program& program, Instruction forward, Gradients& gradients,
                   const ValueMap& value_map)
    : Builder(program, forward.origin.in(Phase::backward)),
      forward_(std::move(forward)),
      gradients_(gradients),
      value_map_(value_map) {}

std::optional<ValueId> Backward::gradient_of(std::size_t output) {
    taken_.insert(output);
    const auto found = gradients_.find(forward_.outputs.at(output));
    return found == gradients_.end() ? std::nullopt : std::optional(found->second);
}

ValueId Backward::gradient() {
    const std::optional<ValueId> first = gradient_of(0);
    if (!first) {
        Op::fail(forward_.op.name(), "has a gradient rule for its first output alone");
    }
    return *first;
}

void Backward::check_all_taken() const {
    for (std::size_t output = 0; output < forward_.outputs.size(); ++output) {
        if (!taken_.contains(output) && gradients_.contains(forward_.outputs[output])) {
            Op::fail(forward_.op.name(), "drops the gradient of one of its outputs");
        }
    }
}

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
