#include "engine/compiler/passes/casts.h"

#include <algorithm>
#include <map>
#include <utility>

#include "engine/ir/ops/elementwise.h"
#include "engine/ir/uses.h"

namespace tidemark {

namespace {

std::vector<bool> find_narrowed(const Program& program, std::span<const ReversibleUnit> units,
                                std::span<const ModelOutput> outputs) {
    const std::vector<Uses> uses = find_uses(program);
    const auto phase_at = [&](std::size_t time) { return program.instructions[time].origin.phase; };
    std::vector<bool> narrowed(uses.size());
    for (ValueId id = 0; id < uses.size(); ++id) {
        const std::optional<std::size_t> writer = uses[id].writer;
        narrowed[id] = program.values[id].is_batched && program.shape(id).size() > 2 && writer &&
                       phase_at(*writer) == Phase::forward &&
                       uses[id].last() < program.instructions.size() &&
                       phase_at(uses[id].last()) != Phase::forward;
    }
    for (const Instruction& instruction : program.instructions) {
        for (const std::size_t output : instruction.op.traits().full_precision.indices()) {
            narrowed[instruction.outputs[output]] = false;
        }
    }
    for (const ModelOutput& output : outputs) {
        narrowed[output.prediction] = false;
    }
    // Rounding would spoil the subtraction that rebuilds a unit's input.
    for (const ReversibleUnit& unit : units) {
        for (const ValueId id : {unit.input[0], unit.input[1], unit.output[0], unit.output[1],
                                 unit.joined.value_or(unit.output[0])}) {
            narrowed[id] = false;
        }
    }
    return narrowed;
}

}  // namespace

void cast_kept_activations(Program& program, std::span<const ReversibleUnit> units,
                           std::span<const ModelOutput> outputs) {
    const std::vector<bool> narrowed = find_narrowed(program, units, outputs);
    std::map<ValueId, ValueId> rounded;
    for (Instruction& instruction : std::exchange(program.instructions, {})) {
        for (ValueId& input : instruction.inputs) {
            if (narrowed[input]) {
                input = program.emit(ops::Cast{DType::f32}, {rounded.at(input)}, instruction.origin)
                            .front();
            }
        }
        program.instructions.push_back(instruction);
        for (const ValueId output : instruction.outputs) {
            if (narrowed[output]) {
                rounded[output] =
                    program.emit(ops::Cast{DType::bf16}, {output}, instruction.origin).front();
            }
        }
    }
}

}  // namespace tidemark
