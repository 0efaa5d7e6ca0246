#include "engine/compiler/frontend/flow.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "engine/ir/ops/elementwise.h"
#include "engine/ir/ops/linear.h"
#include "engine/ir/ops/rearrange.h"
#include "engine/ir/uses.h"
#include "engine/support/error.h"

namespace tidemark {
namespace {

using InvertibleOps = OpSet<ops::Reshape, ops::SpaceToDepth, ops::DepthToSpace, ops::ChannelScale>;

/// Each term is a [N, 1].
void add_log_determinants(Builder& builder, const FlowPath::Units& run,
                          std::vector<ValueId>& terms) {
    for (const ReversibleUnit& unit : run.units) {
        for (const Coupling& coupling : unit.couplings) {
            if (const std::optional<ValueId> term = coupling.log_scale) {
                terms.push_back(coupling.inverted ? builder.emit(ops::Rescale{-1}, {*term})
                                                  : *term);
            }
        }
    }
}

void add_log_determinants(Builder& builder, const Instruction& step, std::vector<ValueId>& terms) {
    if (step.op.is<ops::ChannelScale>()) {
        const Extent x(builder.shape(step.inputs[0]));
        const ValueId logs =
            builder.emit(ops::AddBias{},
                         {builder.emit(ops::Fill{{x.batch, x.channels}, 0}, {}),
                          builder.emit(ops::Activate{ops::Function::log_abs}, {step.inputs[1]})});
        terms.push_back(builder.emit(ops::Rescale{static_cast<float>(x.positions)},
                                     {builder.emit(ops::ReduceSum{{x.batch, 1}}, {logs})}));
    }
}

ValueId undo_step(Program& program, const FlowPath::Units& run, ValueId y) {
    const ReversibleUnit& last = run.units.front();
    Builder builder(program, last.origin);
    const std::int64_t half = program.shape(y)[1] / 2;
    ValueMap values;
    values.set(last.output[0], builder.emit(ops::Slice{1, 0, half}, {y}));
    values.set(last.output[1], builder.emit(ops::Slice{1, half, half}, {y}));
    for (const ReversibleUnit& unit : run.units) {
        for (const Coupling& coupling : {unit.couplings[1], unit.couplings[0]}) {
            recompute(program, coupling.branch, values);
            undo(program, coupling, unit.origin, values);
        }
    }
    const Halves& x = run.units.back().input;
    return builder.emit(ops::Concat{}, {values[x[0]], values[x[1]]});
}

ValueId undo_step(Program& program, const Instruction& step, ValueId y) {
    Builder builder(program, step.origin);
    if (const auto* fold = step.op.get_if<ops::SpaceToDepth>()) {
        return builder.emit(ops::DepthToSpace{fold->factor}, {y});
    }
    if (const auto* unfold = step.op.get_if<ops::DepthToSpace>()) {
        return builder.emit(ops::SpaceToDepth{unfold->factor}, {y});
    }
    if (step.op.is<ops::Reshape>()) {
        return builder.emit(ops::Reshape{program.shape(step.inputs[0])}, {y});
    }
    const ValueId ones = builder.emit(ops::Fill{program.shape(step.inputs[1]), 1}, {});
    return builder.emit(ops::ChannelScale{},
                        {y, builder.emit(ops::divide, {ones, step.inputs[1]})});
}

}  // namespace

FlowPath trace_flow(const Program& program, std::span<const ReversibleUnit> units, ValueId output) {
    const std::vector<Uses> uses = find_uses(program);
    std::map<Halves, const ReversibleUnit*> by_output;
    for (const ReversibleUnit& unit : units) {
        by_output[unit.output] = &unit;
    }
    FlowPath path{.input = output};
    while (const std::optional<std::size_t> place = uses[path.input].writer) {
        const Instruction* writer = &program.instructions[*place];
        FlowPath::Units run;
        if (writer->op.is<ops::Concat>() && writer->inputs.size() == 2) {
            for (Halves halves{writer->inputs[0], writer->inputs[1]}; by_output.contains(halves);) {
                halves = run.units.emplace_back(*by_output[halves]).input;
            }
        }
        if (!run.units.empty()) {
            writer =
                &program
                     .instructions[uses[run.units.back().input[0]].writer.value_or(0)];  // a slice
            path.steps.emplace_back(std::move(run));
        } else if (InvertibleOps::contains(writer->op)) {
            path.steps.emplace_back(*writer);
        } else {
            path.obstacle = writer->origin.block;
            break;
        }
        path.input = writer->inputs.front();
    }
    return path;
}

ValueId emit_negative_log_likelihood(Builder& builder, const FlowPath& path, ValueId output,
                                     double log_deviation) {
    const Extent z(builder.shape(output));
    Shape each(builder.shape(output).size(), 1);
    each.front() = z.batch;
    const ValueId squares =
        builder.emit(ops::ReduceSum{each}, {builder.emit(ops::multiply, {output, output})});
    ValueId sum =
        builder.emit(ops::Rescale{0.5f}, {builder.emit(ops::Reshape{{z.batch, 1}}, {squares})});
    std::vector<ValueId> terms;
    for (const auto& step : path.steps) {
        std::visit([&](const auto& kind) { add_log_determinants(builder, kind, terms); }, step);
    }
    for (const ValueId term : terms) {
        sum = builder.emit(ops::subtract, {sum, term});
    }
    const double constant = std::log(2 * std::numbers::pi) / 2 + log_deviation;
    return builder.emit(ops::Rescale{1 / static_cast<float>(z.channels * z.positions),
                                     static_cast<float>(constant)},
                        {sum});
}

void invert_flow(Lowering& lowering) {
    Program& program = lowering.program;
    Signature& signature = lowering.signature;
    const FlowPath path = trace_flow(program, lowering.units, signature.only_output().prediction);
    if (!path.obstacle.empty()) {
        reject("block '{}': {}", path.obstacle, no_inverse);
    }
    Value latent = program.values[signature.only_input().value];
    latent.type = program.values[signature.only_output().prediction].type;
    program.values[path.input].role = Role::activation;  // so that it gets no buffer
    ValueId x = signature.inputs.front().value = program.declare(std::move(latent));
    for (const auto& step : path.steps) {
        x = std::visit([&](const auto& kind) { return undo_step(program, kind, x); }, step);
    }
    signature.outputs.front().prediction = x;
    lowering.units.clear();
}

}  // namespace tidemark
