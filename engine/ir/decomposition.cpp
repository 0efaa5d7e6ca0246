#include "engine/ir/decomposition.h"

#include <algorithm>
#include <utility>

#include "engine/ir/builder.h"

namespace tidemark {

namespace {

void append_inlined(Program& program, Instruction instruction,
                    const std::function<bool(const Op&)>& is_native) {
    if (!instruction.op.is_composite() || is_native(instruction.op)) {
        program.instructions.push_back(std::move(instruction));
        return;
    }
    std::vector<Instruction> before = std::exchange(program.instructions, {});
    Builder builder(program, instruction.origin);
    const std::vector<ValueId> outputs = instruction.op.decompose(builder, instruction.inputs);
    expect(program.types(outputs) == program.types(instruction.outputs),
           "a decomposition with the op's own outputs");
    for (Instruction& part : std::exchange(program.instructions, std::move(before))) {
        for (std::size_t index = 0; index < outputs.size(); ++index) {
            std::ranges::replace(part.inputs, outputs[index], instruction.outputs[index]);
            std::ranges::replace(part.outputs, outputs[index], instruction.outputs[index]);
        }
        append_inlined(program, std::move(part), is_native);
    }
}

}  // namespace

void inline_composites(Program& program, const std::function<bool(const Op&)>& is_native) {
    for (Instruction& instruction : std::exchange(program.instructions, {})) {
        append_inlined(program, std::move(instruction), is_native);
    }
}

Program program_of(const Op& op, const Types& inputs) {
    Program program;
    std::vector<ValueId> ids;
    ids.reserve(inputs.size());
    for (const TensorType& type : inputs) {
        ids.push_back(program.declare({type, Role::input}));
    }
    program.results = program.emit(op, ids, {});
    return program;
}

}  // namespace tidemark
