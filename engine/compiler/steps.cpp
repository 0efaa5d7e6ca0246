#include "engine/compiler/steps.h"

#include "engine/compiler/cheap_replays.h"
#include "engine/compiler/differentiate.h"
#include "engine/compiler/freeze.h"
#include "engine/compiler/fuse.h"
#include "engine/compiler/head.h"
#include "engine/compiler/narrow.h"
#include "engine/compiler/prune.h"
#include "engine/compiler/sweeps.h"
#include "engine/compiler/updates.h"

namespace tidemark {

namespace {

/// Lets the gradient of a micro-batch divide by the sums of its whole batch.
StandIns feed_batch_sums(Program& program, Ports& ports) {
    StandIns stand_ins;
    for (const ValueId own : ports.sums) {
        ports.batch_sums.push_back(program.declare({program.values[own].type, Role::feed, "sums"}));
        stand_ins.set(own, ports.batch_sums.back());
    }
    return stand_ins;
}

}  // namespace

Lowering lower_and_check(const Model& model, const DataFacts* data, Mode mode, std::int64_t batch) {
    Lowering lowering = lower(model, data, mode, batch);
    if (model.frozen && !has_errors(lowering.diagnostics)) {
        check_frozen(*model.frozen, model.description.value_or(DataDescription{}), lowering);
    }
    if (mode == Mode::training && !has_errors(lowering.diagnostics)) {
        // A frozen model has been trained as it is, and must still run.
        check_head(lowering, data, model.frozen ? Severity::warning : Severity::error);
    }
    return lowering;
}

StepPlan draft_step(Lowering lowering, Mode mode, const TrainingSettings& settings,
                    const Backend& backend, bool accumulates) {
    reject_errors(lowering.diagnostics);
    StepPlan step{.mode = mode, .program = std::move(lowering.program), .ports = lowering.ports};
    Program& program = step.program;
    Ports& ports = step.ports;
    step.batch = program.shape(ports.input).front();
    if (mode == Mode::training) {
        BackwardPass backward =
            differentiate(program, ports.loss, lowering.units,
                          accumulates ? feed_batch_sums(program, ports) : StandIns());
        ports.rates = accumulates ? append_accumulations(program, backward.gradients)
                                  : append_updates(program, backward.gradients, settings);
        ports.witnesses = std::move(backward.witnesses);
        ports.gradients = std::move(backward.gradients);
        if (!accumulates && ports.criterion.distance.units.empty()) {
            ports.sums.clear();
        }
        program.results = ports.sums;
        program.results.push_back(ports.loss);
    } else if (mode == Mode::evaluation) {
        program.results = {ports.prediction, ports.target};  // for the loss and the metrics
    } else {
        program.results = {ports.prediction};
    }
    for (const Witness& witness : ports.witnesses) {
        program.results.insert(program.results.end(), {witness.dropped, witness.rebuilt});
    }
    prune(program);
    fuse(program);
    const bool narrows = settings.precision == Precision::bf16;
    // What is kept is rounded, so with bf16 it must not depend on where a block's buffers live.
    replay_cheap_values(program, narrows ? Replaying::all_blocks : Replaying::shared_blocks);
    const auto batched = [&] { return find_batched(program, {ports.input}); };
    if (narrows) {
        narrow_kept_activations(program, batched(), lowering.units, ports.prediction);
    }
    form_sweeps(program, batched(), backend);
    hoist_updates(program);
    return step;
}

StepPlan finish_step(StepPlan step, KernelCache& kernels, Reuse reuse) {
    verify(step.program);
    step.kernels.reserve(step.program.instructions.size());
    for (const Instruction& instruction : step.program.instructions) {
        step.kernels.push_back(kernels.choose(step.program, instruction));
    }
    step.buffers = assign_buffers(step.program, step.kernels, reuse);
    return step;
}

std::vector<std::int64_t> batch_sizes(std::int64_t samples, std::int64_t batch) {
    std::vector<std::int64_t> sizes{samples >= batch ? batch : 0, samples % batch};
    std::erase(sizes, 0);
    return sizes;
}

}  // namespace tidemark
