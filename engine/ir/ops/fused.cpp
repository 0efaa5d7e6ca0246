#include "engine/ir/ops/fused.h"

#include <algorithm>
#include <tuple>

#include "engine/ir/cost.h"
#include "engine/ir/program.h"

namespace tidemark::ops {

Types FusedOp::infer(const Types& in) const {
    expect(
        in.size() <= body->values.size() &&
            std::ranges::equal(in, std::span(body->values).first(in.size()), {}, {}, &Value::type),
        "the inputs that its body was made for");
    return body->types(body->results);
}

double FusedOp::flops(const Types& /*in*/, const Types& /*out*/) const {
    double total = 0;
    for (const Instruction& member : body->instructions) {
        total += flops_of(*body, member);
    }
    return total;
}

std::partial_ordering FusedOp::operator<=>(const FusedOp& other) const {
    if (const auto order = body->results <=> other.body->results; std::is_neq(order)) {
        return order;
    }
    const std::vector<Instruction>& ours = body->instructions;
    const std::vector<Instruction>& theirs = other.body->instructions;
    return std::lexicographical_compare_three_way(
        ours.begin(), ours.end(), theirs.begin(), theirs.end(),
        [](const Instruction& a, const Instruction& b) -> std::partial_ordering {
            return std::tie(a.op, a.inputs, a.outputs) <=> std::tie(b.op, b.inputs, b.outputs);
        });
}

}  // namespace tidemark::ops
