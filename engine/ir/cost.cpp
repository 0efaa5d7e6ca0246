#include "engine/ir/cost.h"

#include <span>

namespace tidemark {

namespace {

/// A processor does about this much arithmetic in the time that it takes to move a byte.
constexpr double flops_per_byte = 10;

}  // namespace

double flops_of(const Program& program, const Instruction& instruction) {
    return instruction.op.flops(program.types(instruction.inputs),
                                program.types(instruction.outputs));
}

double cost_of(const Program& program, const Instruction& instruction) {
    double cost = flops_of(program, instruction);
    for (const auto* ids : {&instruction.inputs, &instruction.outputs}) {
        for (const ValueId id : *ids) {
            cost += flops_per_byte * static_cast<double>(program.values[id].type.bytes());
        }
    }
    return cost;
}

}  // namespace tidemark
