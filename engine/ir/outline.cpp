#include "engine/ir/outline.h"

#include <algorithm>

#include "engine/ir/ops/fused.h"

namespace tidemark {

namespace {

/// The inputs that nothing reads any more once the first result is being written.
OperandSet find_donors(const Program& body, std::size_t input_count) {
    const ValueId result = body.results.front();
    const auto writer = std::ranges::find_if(body.instructions, [&](const Instruction& member) {
        return std::ranges::count(member.outputs, result) > 0;
    });
    OperandSet donors;
    input_count = std::min(input_count, OperandSet::capacity);
    for (ValueId input = 0; input < input_count && body.values[result].is_batched; ++input) {
        const auto is_this = [&](std::size_t index) { return writer->inputs[index] == input; };
        std::int64_t reads = 0;
        for (const Instruction& member : std::span(writer, body.instructions.end())) {
            reads += std::ranges::count(member.inputs, input);
        }
        const bool works_in_place =
            std::ranges::any_of(writer->op.traits().in_place.indices(), is_this);
        if (reads == (works_in_place ? 1 : 0) &&
            body.values[input].type == body.values[result].type) {
            donors.insert(input);
        }
    }
    return donors;
}

}  // namespace

Instruction outline(const Program& program, std::span<const Instruction> members,
                    const std::function<bool(ValueId)>& wanted) {
    std::vector<ValueId> inputs;
    std::vector<ValueId> computed;
    for (const Instruction& member : members) {
        for (const ValueId id : member.inputs) {
            if (std::ranges::count(computed, id) + std::ranges::count(inputs, id) == 0) {
                inputs.push_back(id);
            }
        }
        computed.insert(computed.end(), member.outputs.begin(), member.outputs.end());
    }
    std::vector<ValueId> outputs;
    std::vector<ValueId> sums;
    for (const ValueId id : computed) {
        if (wanted(id)) {
            (program.values[id].is_batched ? outputs : sums).push_back(id);
        }
    }
    // The last of the largest is the likeliest to find an input's memory free.
    std::ranges::reverse(outputs);
    std::ranges::stable_sort(outputs, std::greater<>{},
                             [&](ValueId id) { return program.values[id].type.bytes(); });
    outputs.insert(outputs.end(), sums.begin(), sums.end());

    ops::FusedOp fused{.originals = inputs};
    fused.originals.insert(fused.originals.end(), computed.begin(), computed.end());
    const auto renumber = [&](std::vector<ValueId>& ids) {
        for (ValueId& id : ids) {
            id = std::ranges::find(fused.originals, id) - fused.originals.begin();
        }
    };
    Program body{.instructions = {members.begin(), members.end()}, .results = outputs};
    for (const ValueId id : fused.originals) {
        const Value& value = program.values[id];
        body.declare({.type = value.type,
                      .role = body.values.size() < inputs.size() ? Role::input : value.role,
                      .is_batched = value.is_batched});
    }
    for (Instruction& member : body.instructions) {
        renumber(member.inputs);
        renumber(member.outputs);
    }
    renumber(body.results);
    fused.traits = {
        .in_place = find_donors(body, inputs.size()),
        .cheap_to_recompute = std::ranges::all_of(members, [](const Instruction& member) {
            return member.op.traits().cheap_to_recompute;
        })};
    for (std::size_t index = outputs.size() - sums.size(); index < outputs.size(); ++index) {
        fused.traits.batch_reductions.insert(index);
    }
    fused.body = std::make_shared<const Program>(std::move(body));
    return {std::move(fused), std::move(inputs), std::move(outputs), members.back().origin};
}

}  // namespace tidemark
