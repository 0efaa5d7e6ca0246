#include "engine/ir/cost.h"

#include "engine/ir/ops/sequence.h"

namespace tidemark {

namespace {

/// A processor does about this much arithmetic in the time that it takes to move a byte.
constexpr double flops_per_byte = 10;
/// The same, to read one from a fast disk, and to write one.
constexpr double flops_per_read = 40;
constexpr double flops_per_write = 80;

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
    for (std::size_t input = 0; input < instruction.inputs.size(); ++input) {
        if (program.values[instruction.inputs[input]].is_offloaded) {
            cost += offloading_cost(program, instruction, input);
        }
    }
    return cost;
}

double offloading_cost(const Program& program, const Instruction& instruction, std::size_t input) {
    // An embedding reads only the rows that it gives.
    const ValueId moved = instruction.op.is<ops::Embedding>() ? instruction.outputs.front()
                                                              : instruction.inputs[input];
    return static_cast<double>(program.values[moved].type.bytes()) *
           (flops_per_read + (changes_input(program, instruction, input) ? flops_per_write : 0));
}

}  // namespace tidemark
