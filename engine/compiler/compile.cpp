#include "engine/compiler/compile.h"

#include <algorithm>
#include <utility>

#include "engine/compiler/differentiate.h"
#include "engine/compiler/freeze.h"
#include "engine/compiler/fuse.h"
#include "engine/compiler/prune.h"
#include "engine/compiler/updates.h"
#include "engine/model/settings.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

namespace tidemark {
namespace {

/// Asks the back end once for each distinct op and shapes: deep networks repeat a few.
std::vector<Kernel> choose_kernels(const Program& program, const Backend& backend) {
    std::map<std::pair<Op, Types>, Kernel> chosen;
    std::vector<Kernel> kernels;
    for (const Instruction& instruction : program.instructions) {
        const auto [entry, is_new] =
            chosen.try_emplace({instruction.op, program.types(instruction.inputs)});
        if (is_new) {
            entry->second = within("block '" + instruction.origin.block + "'", [&] {
                return backend.choose_kernel(instruction.op, program.types(instruction.inputs));
            });
        }
        kernels.push_back(entry->second);
    }
    return kernels;
}

/// The distinct sizes of the batches that cover this many samples.
std::vector<std::int64_t> batch_sizes(std::int64_t samples, std::int64_t batch) {
    std::vector<std::int64_t> sizes{samples >= batch ? batch : 0, samples % batch};
    std::erase(sizes, 0);
    return sizes;
}

void check_if_frozen(const Model& model, Lowering& lowering) {
    if (model.frozen && !has_errors(lowering.diagnostics)) {
        check_frozen(*model.frozen, lowering);
    }
}

StepPlan plan_step(Lowering lowering, Mode mode, const TrainingSettings& settings,
                   const Backend& backend, Reuse reuse) {
    reject_errors(lowering.diagnostics);
    Program& program = lowering.program;
    Ports ports = lowering.ports;
    if (mode == Mode::training) {
        BackwardPass backward = differentiate(program, ports.loss, lowering.units);
        ports.rates = append_updates(program, backward.gradients, settings);
        ports.witnesses = std::move(backward.witnesses);
    } else {
        program.results.push_back(ports.prediction);
    }
    if (mode != Mode::prediction) {
        program.results.push_back(ports.loss);
    }
    for (const Witness& witness : ports.witnesses) {
        program.results.insert(program.results.end(), {witness.dropped, witness.rebuilt});
    }
    prune(program);
    fuse(program);
    hoist_updates(program);
    StepPlan step = schedule(std::move(program), backend, reuse);
    step.mode = mode;
    step.batch = step.program.shape(ports.input).front();
    step.ports = ports;
    return step;
}

}  // namespace

std::int64_t full_batch(const Model& model, const DataFacts* data) {
    const std::int64_t batch = TrainingSettings(model).batch;
    return data == nullptr ? batch : std::min(batch, data->training_samples);
}

Lowering analyze(const Model& model, const DataFacts* data) {
    Lowering lowering = lower(model, data, Mode::training, full_batch(model, data));
    check_if_frozen(model, lowering);
    return lowering;
}

StepPlan schedule(Program program, const Backend& backend, Reuse reuse) {
    verify(program);
    backend.adopt_thread();
    StepPlan step{.program = std::move(program)};
    step.kernels = choose_kernels(step.program, backend);
    step.buffers = assign_buffers(step.program, step.kernels, reuse);
    return step;
}

Plan compile(const Model& model, const DataFacts* data, const Backend& backend, Reuse reuse) {
    const TrainingSettings settings(model);
    std::vector<StepPlan> steps;
    const auto add = [&](Lowering lowering, Mode mode) {
        steps.push_back(plan_step(std::move(lowering), mode, settings, backend, reuse));
    };
    add(analyze(model, data), Mode::training);
    const std::int64_t batch = steps.front().batch;

    if (const std::int64_t rest = data == nullptr ? 0 : data->training_samples % batch; rest > 0) {
        // A lone sample may be too few for a batch norm. The trainer then leaves it out.
        if (Lowering last = lower(model, data, Mode::training, rest);
            !has_errors(last.diagnostics)) {
            add(std::move(last), Mode::training);
        }
    }
    const std::int64_t held_out = data == nullptr ? batch : data->validation_samples;
    for (const std::int64_t size : batch_sizes(held_out, batch)) {
        add(lower(model, data, Mode::evaluation, size), Mode::evaluation);
    }
    return make_plan(std::move(steps));
}

Plan compile_prediction(const Model& model, const DataFacts& data, std::int64_t samples,
                        const Backend& backend) {
    const TrainingSettings settings(model);
    std::vector<StepPlan> steps;
    for (const std::int64_t size : batch_sizes(samples, settings.batch)) {
        Lowering lowering = lower(model, &data, Mode::prediction, size);
        check_if_frozen(model, lowering);
        steps.push_back(
            plan_step(std::move(lowering), Mode::prediction, settings, backend, Reuse::planned));
    }
    return make_plan(std::move(steps));
}

void check_budget(const Model& model, const Plan& plan) {
    if (const auto budget = memory_budget(model); budget && plan.peak_bytes > *budget) {
        reject("{} needs {} ({} bytes), over the budget of {}; try a smaller batch", plan.purpose(),
               format_bytes(plan.peak_bytes), format_count(plan.peak_bytes), format_bytes(*budget));
    }
}

}  // namespace tidemark
