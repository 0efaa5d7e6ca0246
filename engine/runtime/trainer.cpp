#include "engine/runtime/trainer.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "engine/compiler/compile.h"
#include "engine/runtime/reconstruction.h"
#include "engine/runtime/residents.h"
#include "engine/support/error.h"
#include "engine/support/system_memory.h"

namespace tidemark {
namespace {

/// The median is of this many steps at most, so that a long run's memory stays flat.
constexpr std::size_t timed_steps = 10'000;

Session open_session(const Recipe& recipe, const DataFacts* data, const Backend& backend) {
    Plan plan = compile_recipe(recipe, data, backend);
    if (const auto budget = memory_budget(recipe.model);
        budget && recipe.workspace &&
        plan.peak_bytes + recipe.workspace->prepare_for(plan.caches) > *budget) {
        recipe.workspace->clear_cache();
    }
    return within(recipe.origin,
                  [&] { return Session(std::move(plan), backend, recipe.workspace); });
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

double binary_accuracy_of(const Tensor& logits, const Tensor& probabilities) {
    const double right = std::inner_product(
        logits.floats().begin(), logits.floats().end(), probabilities.floats().begin(), 0.0,
        std::plus<>{},
        [](float logit, float probability) { return (logit > 0) == (probability > 0.5f) ? 1 : 0; });
    return right / static_cast<double>(logits.floats().size());
}

[[noreturn]] void report_divergence(std::string_view what, std::int64_t step) {
    throw std::runtime_error(fmt::format(
        "training diverged: {} is not finite at step {}; try a lower learning rate", what, step));
}

}  // namespace

Trainer::Trainer(const Recipe& recipe, const DataFacts* data, const Backend& backend)
    : settings_(recipe.model),
      session_(open_session(recipe, data, backend)),
      loss_(TensorType{{1}}) {
    const Weights given = load_starting_weights(recipe, plan());
    initialize_residents(session_, settings_.seed, given);
    summary_.planned_peak_bytes = session_.expected_peak_bytes();
    summary_.last.measured_peak_bytes = session_.allocator().peak_bytes();
    note_set_up(recipe, given);
}

StepReport Trainer::train(const Batch& batch, std::int64_t epoch) {
    const auto start = std::chrono::steady_clock::now();
    const std::int64_t step = summary_.last.step + 1;

    const StepUsage usage = run(batch);
    const std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start;
    if (!is_finite(loss_)) {
        report_divergence("the loss", step);
    }
    StepReport report{.step = step,
                      .epoch = epoch,
                      .samples = batch.step->batch,
                      .loss = loss_.floats()[0],
                      .milliseconds = took.count(),
                      .measured_peak_bytes = session_.allocator().peak_bytes(),
                      .process_bytes = resident_memory(),
                      .requested_bytes = usage.requested,
                      .occupied_bytes = usage.occupied,
                      .allocations = usage.allocations,
                      .cache_hits = usage.cache_hits,
                      .cache_rebuilds = usage.cache_rebuilds,
                      .reconstruction_errors = measure_reconstruction(session_, *batch.step)};
    watch_reconstruction(report);
    record(report);
    return report;
}

Metrics Trainer::evaluate(const Batch& batch) {
    run(batch);
    const StepPlan& step = *batch.step;
    Metrics metrics{.loss = loss_.floats()[0], .samples = step.batch};
    if (step.ports.targets != Targets::values) {
        if (const TensorType& type = step.program.values[step.ports.prediction].type;
            prediction_.type() != type) {
            prediction_ = Tensor(type);
        }
        session_.read(step, step.ports.prediction, prediction_);
        metrics.accuracy =
            (step.ports.targets == Targets::classes ? accuracy_of : binary_accuracy_of)(
                prediction_, batch.target);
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
    feed(session_, batch, settings_, summary_.last.step + 1);
    const StepUsage usage = session_.run(step);
    session_.read(step, step.ports.loss, loss_);
    return usage;
}

void Trainer::note_set_up(const Recipe& recipe, const Weights& kept) {
    if (recipe.keeps_what_fits && !recipe.weights.empty()) {
        const auto all = std::ranges::count_if(
            plan().residents, [](const auto& entry) { return is_weight(entry.second.value.role); });
        notices_.push_back(
            std::ssize(kept) == all
                ? "Training goes on from the trained weights."
                : fmt::format("{} of {} trained weights still fit; the rest start from the seed.",
                              kept.size(), all));
    }
    if (const Bytes surplus = planned_peak_bytes() - plan().peak_bytes; surplus > 0) {
        notices_.push_back(
            fmt::format("The cache holds {} more than this run needs.", format_bytes(surplus)));
    }
}

void Trainer::watch_reconstruction(StepReport& report) {
    for (const auto& [block, error] : report.reconstruction_errors) {
        if (!std::isfinite(error)) {
            throw std::runtime_error(fmt::format("training diverged at step {}: {}", report.step,
                                                 to_string(reconstruction_warning(block, error))));
        }
        double& worst = summary_.reconstruction_errors[block];
        if (error > reconstruction_bound && worst <= reconstruction_bound) {
            report.warnings.push_back(
                summary_.warnings.emplace_back(reconstruction_warning(block, error)));
        }
        worst = std::max(worst, error);
    }
}

void Trainer::record(const StepReport& report) {
    epoch_samples_ = report.samples + (report.epoch == summary_.last.epoch ? epoch_samples_ : 0);
    const double share = static_cast<double>(report.samples) / static_cast<double>(epoch_samples_);
    summary_.epoch_loss = std::lerp(summary_.epoch_loss, report.loss, share);
    if (report.step > 1) {
        summary_.allocations_per_step = std::max(summary_.allocations_per_step, report.allocations);
    }
    summary_.cache_hits += report.cache_hits;
    summary_.cache_rebuilds += report.cache_rebuilds;
    summary_.last = report;
    recent_milliseconds_.push_back(report.milliseconds);
    if (recent_milliseconds_.size() > timed_steps) {
        recent_milliseconds_.pop_front();
    }
}

}  // namespace tidemark
