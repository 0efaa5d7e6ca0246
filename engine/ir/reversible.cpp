#include "engine/ir/reversible.h"

#include "engine/ir/ops/elementwise.h"

namespace tidemark {

void recompute(Program& program, InstructionRange range, ValueMap& value_map) {
    for (std::size_t place = range.begin; place < range.end; ++place) {
        Instruction again = recomputation_of(program.instructions[place]);
        if (again.outputs.empty()) {
            continue;
        }
        for (ValueId& input : again.inputs) {
            input = value_map[input];
        }
        const auto outputs = program.emit(again.op, again.inputs, again.origin);
        for (std::size_t index = 0; index < outputs.size(); ++index) {
            value_map.set(again.outputs[index], outputs[index]);
        }
    }
}

void undo(Program& program, const Coupling& coupling, const Origin& origin, ValueMap& value_map) {
    ValueId value = value_map[coupling.after];
    const auto apply = [&](const ops::Arithmetic& op, std::optional<ValueId> operand) {
        if (operand) {
            value =
                program.emit(op, {value, value_map[*operand]}, origin.in(Phase::recompute)).front();
        }
    };
    if (coupling.inverted) {
        apply(ops::multiply, coupling.scale);
        apply(ops::add, coupling.shift);
    } else {
        apply(ops::subtract, coupling.shift);
        apply(ops::divide, coupling.scale);
    }
    value_map.set(coupling.before, value);
}

}  // namespace tidemark
