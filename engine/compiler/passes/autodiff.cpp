#include "engine/compiler/passes/autodiff.h"

#include <algorithm>
#include <map>
#include <utility>

#include "engine/ir/ops/elementwise.h"
#include "engine/ir/ops/rearrange.h"

namespace tidemark {

namespace {

class Differentiator {
public:
    Differentiator(Program& program, std::span<const ReversibleUnit> units) : program_(program) {
        for (const ReversibleUnit& unit : units) {
            if (unit.implementation != Implementation::store) {
                waiting_[unit.range().end] = &unit;
            }
        }
    }

    BackwardPass run(ValueId loss, const ValueMap& value_map) && {
        const InstructionRange forward{0, program_.instructions.size()};
        gradients_[loss] = emit(ops::Fill{program_.shape(loss), 1}, {}, {.phase = Phase::backward});
        go_back(forward, value_map);
        for (const auto& [id, gradient] : gradients_) {
            if (program_.values[id].role == Role::parameter) {
                done_.gradients.push_back({id, gradient});
            }
        }
        return std::move(done_);
    }

private:
    ValueId emit(Op op, std::vector<ValueId> inputs, Origin origin) {
        return program_.emit(std::move(op), std::move(inputs), std::move(origin)).front();
    }

    void go_back(InstructionRange range, const ValueMap& value_map) {
        for (std::size_t end = range.end; end > range.begin;) {
            if (const auto unit = waiting_.extract(end)) {
                go_back_through(*unit.mapped(), value_map);
                end = unit.mapped()->range().begin;
                continue;
            }
            // A copy, because the rule appends to the list that this lies in.
            const Instruction forward = program_.instructions[--end];
            if (std::ranges::none_of(forward.outputs,
                                     [&](ValueId id) { return gradients_.contains(id); })) {
                continue;
            }
            Backward back(program_, forward, gradients_, value_map);
            if (forward.op.has_gradient_rule() || !forward.op.is_composite()) {
                forward.op.differentiate(back);
            } else {
                go_back_through_decomposition(forward, back);
            }
            back.check_all_taken();
        }
    }

    /// The decomposition runs again in the backward pass, so only the op's inputs are kept for it,
    /// whether or not the back end has a kernel for the op itself.
    void go_back_through_decomposition(const Instruction& forward, Backward& back) {
        std::vector<ValueId> inputs(back.input_count());
        for (std::size_t index = 0; index < inputs.size(); ++index) {
            inputs[index] = back.input(index);
        }
        const std::size_t begin = program_.instructions.size();
        Builder builder(program_, forward.origin.in(Phase::recompute));
        const std::vector<ValueId> outputs = forward.op.decompose(builder, inputs);

        Gradients seeds;
        for (std::size_t index = 0; index < outputs.size(); ++index) {
            if (const std::optional<ValueId> gradient = back.gradient_of(index)) {
                seeds[outputs[index]] = *gradient;
            }
        }
        Gradients outer = std::exchange(gradients_, std::move(seeds));
        go_back({begin, program_.instructions.size()}, ValueMap());
        Gradients inner = std::exchange(gradients_, std::move(outer));
        for (std::size_t index = 0; index < inputs.size(); ++index) {
            if (const auto found = inner.extract(inputs[index])) {
                back.give(index, found.mapped());
            }
        }
    }

    void go_back_through(const ReversibleUnit& unit, const ValueMap& outer) {
        ValueMap value_map(&outer);
        find_output(unit, value_map);
        const bool interleaves = unit.implementation == Implementation::gomez;
        for (const Coupling& coupling : {unit.couplings[1], unit.couplings[0]}) {
            recompute(program_, coupling.branch, value_map);
            if (!unit.keeps_input) {
                undo(program_, coupling, unit.origin, value_map);
            }
            if (interleaves) {
                go_back(coupling.whole, value_map);
            }
        }
        if (!interleaves) {
            recompute(program_, unit.range(), value_map);
            go_back(unit.range(), value_map);
        }
        for (const ValueId half : unit.input) {
            rebuilt_[half] = value_map[half];
        }
        if (unit.probe) {
            const ValueId sample =
                emit(ops::Subsample{}, {value_map[unit.input[0]], value_map[unit.input[1]]},
                     unit.origin.in(Phase::recompute));
            done_.probes.push_back({unit.origin.block, *unit.probe, sample});
        }
    }

    /// The unit after this one may have rebuilt it. If not, the joined output serves where another
    /// block reads that, so that the halves are not kept beside it.
    void find_output(const ReversibleUnit& unit, ValueMap& value_map) {
        ops::Slice slice{.count = program_.shape(unit.output[0])[1]};
        for (const ValueId half : unit.output) {
            if (const auto rebuilt = rebuilt_.find(half); rebuilt != rebuilt_.end()) {
                value_map.set(half, rebuilt->second);
            } else if (unit.joined && gradients_.contains(*unit.joined)) {
                value_map.set(
                    half, emit(slice, {value_map[*unit.joined]}, unit.origin.in(Phase::recompute)));
            }
            slice.begin += slice.count;
        }
    }

    Program& program_;
    Gradients gradients_;
    /// The units that drop activations and are still to come, by where they end.
    std::map<std::size_t, const ReversibleUnit*> waiting_;
    /// The inputs of the units that are done, as the backward pass has them.
    std::map<ValueId, ValueId> rebuilt_;
    BackwardPass done_;
};

}  // namespace

BackwardPass differentiate(Program& program, ValueId loss, std::span<const ReversibleUnit> units,
                           const ValueMap& value_map) {
    return Differentiator(program, units).run(loss, value_map);
}

}  // namespace tidemark
