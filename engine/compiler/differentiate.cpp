#include "engine/compiler/differentiate.h"

#include <map>

namespace tidemark {

namespace {

class Differentiator {
public:
    Differentiator(Program& program, std::span<const ReversibleUnit> units)
        : program_(program), gradients_(program.values.size()) {
        for (const ReversibleUnit& unit : units) {
            if (unit.implementation != Implementation::store) {
                waiting_[unit.range().end] = &unit;
            }
        }
    }

    BackwardPass run(ValueId loss, const StandIns& stand_ins) && {
        const InstructionRange forward{0, program_.instructions.size()};
        gradients_[loss] = emit(ops::Fill{program_.shape(loss), 1}, {}, {.phase = Phase::backward});
        go_back(forward, stand_ins);
        for (ValueId id = 0; id < gradients_.size(); ++id) {
            if (const auto gradient = gradients_[id];
                gradient && program_.values[id].role == Role::parameter) {
                done_.gradients.push_back({id, *gradient});
            }
        }
        return std::move(done_);
    }

private:
    ValueId emit(Op op, std::vector<ValueId> inputs, Origin origin) {
        return program_.emit(std::move(op), std::move(inputs), std::move(origin)).front();
    }

    void go_back(InstructionRange range, const StandIns& stand_ins) {
        for (std::size_t end = range.end; end > range.begin;) {
            if (const auto unit = waiting_.extract(end)) {
                go_back_through(*unit.mapped(), stand_ins);
                end = unit.mapped()->range().begin;
                continue;
            }
            // A copy, because the rule appends to the list that this lies in.
            const Instruction forward = program_.instructions[--end];
            if (const auto gradient =
                    forward.outputs.empty() ? std::nullopt : gradients_[forward.outputs.front()]) {
                Backward back(program_, forward, *gradient, gradients_, stand_ins);
                apply_gradient_rule(forward.op, back);
            }
        }
    }

    void go_back_through(const ReversibleUnit& unit, const StandIns& outer) {
        StandIns stand_ins(&outer);
        find_output(unit, stand_ins);
        const bool interleaves = unit.implementation == Implementation::gomez;
        for (const Coupling& coupling : {unit.couplings[1], unit.couplings[0]}) {
            replay(coupling.branch, stand_ins);
            if (!unit.keeps_input) {
                undo(coupling, unit.origin, stand_ins);
            }
            if (interleaves) {
                go_back(coupling.whole, stand_ins);
            }
        }
        if (!interleaves) {
            replay(unit.range(), stand_ins);
            go_back(unit.range(), stand_ins);
        }
        for (const ValueId half : unit.input) {
            rebuilt_[half] = stand_ins[half];
        }
        if (unit.witness) {
            const ValueId sample =
                emit(ops::Sample{}, {stand_ins[unit.input[0]], stand_ins[unit.input[1]]},
                     unit.origin.in(Phase::replay));
            done_.witnesses.push_back({unit.origin.block, *unit.witness, sample});
        }
    }

    /// The unit after this one may have rebuilt it. If not, the joined output serves where another
    /// block reads that, so that the halves are not kept beside it.
    void find_output(const ReversibleUnit& unit, StandIns& stand_ins) {
        ops::Slice slice{.count = program_.shape(unit.output[0])[1]};
        for (const ValueId half : unit.output) {
            if (const auto rebuilt = rebuilt_.find(half); rebuilt != rebuilt_.end()) {
                stand_ins.set(half, rebuilt->second);
            } else if (unit.joined && gradients_[*unit.joined]) {
                stand_ins.set(
                    half, emit(slice, {stand_ins[*unit.joined]}, unit.origin.in(Phase::replay)));
            }
            slice.begin += slice.count;
        }
    }

    /// Repeats forward instructions on their inputs' stand-ins, without their side effects.
    void replay(InstructionRange range, StandIns& stand_ins) {
        for (std::size_t place = range.begin; place < range.end; ++place) {
            Instruction again = replay_of(program_.instructions[place]);
            if (again.outputs.empty()) {
                continue;
            }
            for (ValueId& input : again.inputs) {
                input = stand_ins[input];
            }
            const auto outputs = program_.emit(again.op, again.inputs, again.origin);
            for (std::size_t index = 0; index < outputs.size(); ++index) {
                stand_ins.set(again.outputs[index], outputs[index]);
            }
        }
    }

    void undo(const Coupling& coupling, const Origin& origin, StandIns& stand_ins) {
        ValueId value = stand_ins[coupling.after];
        const auto apply = [&](const ops::Arithmetic& op, std::optional<ValueId> operand) {
            if (operand) {
                value = emit(op, {value, stand_ins[*operand]}, origin.in(Phase::replay));
            }
        };
        if (coupling.inverted) {
            apply(ops::multiply, coupling.scale);
            apply(ops::add, coupling.shift);
        } else {
            apply(ops::subtract, coupling.shift);
            apply(ops::divide, coupling.scale);
        }
        stand_ins.set(coupling.before, value);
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
                           const StandIns& stand_ins) {
    return Differentiator(program, units).run(loss, stand_ins);
}

}  // namespace tidemark
