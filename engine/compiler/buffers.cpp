#include "engine/compiler/buffers.h"

#include <algorithm>

namespace tidemark {
namespace {

/// For each value, the last instruction that touches it. A result lasts one beyond the end.
std::vector<std::size_t> last_uses(const Program& program) {
    std::vector<std::size_t> last(program.values.size());
    for (std::size_t time = 0; time < program.instructions.size(); ++time) {
        for (const ValueId id : program.instructions[time].inputs) {
            last[id] = time;
        }
        for (const ValueId id : program.instructions[time].outputs) {
            last[id] = time;
        }
    }
    for (const ValueId id : program.results) {
        last[id] = program.instructions.size();
    }
    return last;
}

/// An input that dies here, and whose memory the op lets its first output take.
std::optional<ValueId> find_donor(const Program& program, std::size_t time,
                                  const std::vector<std::size_t>& last) {
    const Instruction& instruction = program.instructions[time];
    for (const std::size_t index : reusable_inputs(instruction.op)) {
        const ValueId input = instruction.inputs[index];
        if (last[input] == time && is_computed(program.values[input].role) &&
            std::ranges::count(instruction.inputs, input) == 1) {
            return input;
        }
    }
    return std::nullopt;
}

void give_offsets(std::vector<Buffer>& buffers, Reuse reuse) {
    std::vector<Interval> intervals;
    intervals.reserve(buffers.size());
    for (const Buffer& buffer : buffers) {
        intervals.push_back(reuse == Reuse::planned ? buffer.life : Interval{buffer.life.size});
    }
    const std::vector<Bytes> offsets = place(intervals);
    for (std::size_t index = 0; index < buffers.size(); ++index) {
        buffers[index].offset = offsets[index];
    }
}

}  // namespace

BufferKind kind_of(Role role) {
    switch (role) {
    case Role::parameter:
    case Role::statistic:
        return BufferKind::weights;
    case Role::optimizer:
        return BufferKind::optimizer;
    case Role::feed:
        return BufferKind::batch;
    case Role::activation:
        return BufferKind::activations;
    case Role::gradient:
        break;
    }
    return BufferKind::gradients;
}

StepBuffers assign_buffers(const Program& program, const std::vector<Kernel>& kernels,
                           Reuse reuse) {
    const std::vector<std::size_t> last = last_uses(program);
    StepBuffers buffers;
    buffers.of_value.resize(program.values.size());
    buffers.of_scratch.resize(program.instructions.size());
    const auto add_value = [&](ValueId id, std::size_t time, const std::string& block) {
        const Value& value = program.values[id];
        buffers.of_value[id] = buffers.all.size();
        buffers.all.push_back(
            {{aligned(value.type.bytes()), time, last[id]}, kind_of(value.role), block});
    };

    for (ValueId id = 0; id < program.values.size(); ++id) {
        if (program.values[id].role == Role::feed) {
            add_value(id, 0, "");
        }
    }
    for (std::size_t time = 0; time < program.instructions.size(); ++time) {
        const Instruction& instruction = program.instructions[time];
        std::span<const ValueId> outputs = instruction.outputs;
        const auto donor = reuse == Reuse::planned ? find_donor(program, time, last) : std::nullopt;
        if (const auto taken = donor ? buffers.of_value[*donor] : std::nullopt) {
            buffers.of_value[outputs.front()] = taken;
            buffers.all[*taken].life.last = last[outputs.front()];
            outputs = outputs.subspan(1);
        }
        for (const ValueId output : outputs) {
            add_value(output, time, instruction.origin.block);
        }
        if (const Bytes size = aligned(kernels[time].scratch_bytes); size > 0) {
            buffers.of_scratch[time] = buffers.all.size();
            buffers.all.push_back(
                {{size, time, time}, BufferKind::scratch, instruction.origin.block});
        }
    }
    give_offsets(buffers.all, reuse);
    return buffers;
}

}  // namespace tidemark
