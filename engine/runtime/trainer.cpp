#include "engine/runtime/trainer.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <stdexcept>

#include "engine/compiler/compile.h"
#include "engine/compiler/updates.h"
#include "engine/exchange/safetensors.h"
#include "engine/runtime/residents.h"
#include "engine/support/error.h"
#include "engine/support/system_memory.h"

namespace tidemark {
namespace {

/// The median is of this many steps at most, so that a long run's memory stays flat.
constexpr std::size_t timed_steps = 10'000;

Session open_session(const Recipe& recipe, const DataFacts* data, const Backend& backend) {
    Plan plan = compile_recipe(recipe, data, backend);
    return within(recipe.origin, [&] { return Session(std::move(plan), backend); });
}

double accuracy_of(const Tensor& logits, const Tensor& classes) {
    const Extent extent(logits.shape());
    std::int64_t right = 0;
    for (std::int64_t row = 0; row < extent.rows(); ++row) {
        const std::int64_t sample = row / extent.positions;
        const auto logit = [&](std::int64_t c) {
            return logits.floats()[(sample * extent.channels + c) * extent.positions +
                                   row % extent.positions];
        };
        std::int64_t best = 0;
        for (std::int64_t c = 1; c < extent.channels; ++c) {
            best = logit(c) > logit(best) ? c : best;
        }
        right += best == classes.integers()[row] ? 1 : 0;
    }
    return static_cast<double>(right) / static_cast<double>(extent.rows());
}

[[noreturn]] void report_divergence(std::string_view what, std::int64_t step) {
    throw std::runtime_error(fmt::format(
        "training diverged: {} is not finite at step {}; try a lower learning rate", what, step));
}

}  // namespace

Plan compile_recipe(const Recipe& recipe, const DataFacts* data, const Backend& backend) {
    return within(recipe.origin, [&] {
        Plan plan = compile(recipe.model, data, backend);
        check_budget(recipe.model, plan);
        return plan;
    });
}

Weights load_starting_weights(const Recipe& recipe, const Plan& plan) {
    if (recipe.weights.empty()) {
        return {};
    }
    Weights weights = load_safetensors(recipe.weights);
    within(recipe.weights.string(), [&] { check_weights(weights, plan); });
    return weights;
}

Batch::Batch(const StepPlan& for_step)
    : step(&for_step),
      input(step->program.values[step->ports.input].type),
      target(step->program.values[step->ports.target].type) {}

Trainer::Trainer(const Recipe& recipe, const DataFacts* data, const Backend& backend)
    : settings_(recipe.model),
      session_(open_session(recipe, data, backend)),
      rates_(TensorType{{ops::rates::count}}),
      loss_(TensorType{{1}}) {
    initialize_residents(session_, settings_.seed, load_starting_weights(recipe, plan()));
    summary_.planned_peak_bytes = plan().peak_bytes;
    summary_.last.measured_peak_bytes = session_.allocator().peak_bytes();
}

StepReport Trainer::train(const Batch& batch, std::int64_t epoch) {
    const auto start = std::chrono::steady_clock::now();
    const std::int64_t step = summary_.last.step + 1;
    set_rates(rates_, settings_, step);
    const StepUsage usage = run(batch);
    const std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start;
    if (!is_finite(loss_)) {
        report_divergence("the loss", step);
    }
    const StepReport report{.step = step,
                            .epoch = epoch,
                            .samples = batch.step->batch,
                            .loss = loss_.floats()[0],
                            .milliseconds = took.count(),
                            .measured_peak_bytes = session_.allocator().peak_bytes(),
                            .process_bytes = resident_memory(),
                            .requested_bytes = usage.requested,
                            .occupied_bytes = usage.occupied,
                            .allocations = usage.allocations};
    record(report);
    return report;
}

Metrics Trainer::evaluate(const Batch& batch) {
    run(batch);
    const StepPlan& step = *batch.step;
    Metrics metrics{.loss = loss_.floats()[0], .samples = step.batch};
    if (batch.target.type().dtype == DType::i32) {
        if (const TensorType& type = step.program.values[step.ports.prediction].type;
            prediction_.type() != type) {
            prediction_ = Tensor(type);
        }
        session_.read(step, step.ports.prediction, prediction_);
        metrics.accuracy = accuracy_of(prediction_, batch.target);
    }
    return metrics;
}

Weights Trainer::weights() const {
    Weights weights = read_weights(session_);
    for (const auto& [name, tensor] : weights) {
        if (!is_finite(tensor)) {
            report_divergence("'" + name + "'", summary_.last.step);
        }
    }
    return weights;
}

RunSummary Trainer::summary() const {
    RunSummary summary = summary_;
    if (std::vector times(recent_milliseconds_.begin(), recent_milliseconds_.end());
        !times.empty()) {
        std::ranges::sort(times);
        summary.median_milliseconds = (times[times.size() / 2] + times[(times.size() - 1) / 2]) / 2;
    }
    return summary;
}

StepUsage Trainer::run(const Batch& batch) {
    const StepPlan& step = *batch.step;
    session_.write(step, step.ports.input, batch.input);
    session_.write(step, step.ports.target, batch.target);
    if (step.ports.rates) {
        session_.write(step, *step.ports.rates, rates_);
    }
    const StepUsage usage = session_.run(step);
    session_.read(step, step.ports.loss, loss_);
    return usage;
}

void Trainer::record(const StepReport& report) {
    epoch_samples_ = report.samples + (report.epoch == summary_.last.epoch ? epoch_samples_ : 0);
    const double share = static_cast<double>(report.samples) / static_cast<double>(epoch_samples_);
    summary_.epoch_loss = std::lerp(summary_.epoch_loss, report.loss, share);
    summary_.allocations_per_step = std::max(summary_.allocations_per_step, report.allocations);
    summary_.last = report;
    recent_milliseconds_.push_back(report.milliseconds);
    if (recent_milliseconds_.size() > timed_steps) {
        recent_milliseconds_.pop_front();
    }
}

}  // namespace tidemark
