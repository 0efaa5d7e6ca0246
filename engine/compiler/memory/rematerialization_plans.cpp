#include "engine/compiler/memory/rematerialization_plans.h"

#include <algorithm>
#include <limits>
#include <set>

#include "engine/compiler/passes/updates.h"

namespace tidemark {

namespace {

/// Each level holds at least this share less than the one before, but for the last.
constexpr double level_saving = 0.02;

std::vector<StepPlan> draft_training(const Model& model, const TrainingSettings& settings,
                                     const DataSpec* data, std::int64_t batch,
                                     const Backend& backend) {
    const std::vector<std::int64_t> parts = micro_batches(batch, settings.micro_batch);
    std::set<std::int64_t, std::greater<>> sizes(parts.begin(), parts.end());
    if (const std::int64_t rest = data == nullptr ? 0 : data->training_samples % batch; rest > 0) {
        const std::vector<std::int64_t> last = micro_batches(rest, parts.front());
        sizes.insert(last.begin(), last.end());
    }
    std::vector<StepPlan> steps;
    for (const std::int64_t size : sizes) {
        // A lone last sample may be too few for a batch norm. The trainer then leaves it out.
        if (Lowering lowering = lower_and_check(model, data, Mode::training, size);
            size >= parts.back() || !has_errors(lowering.diagnostics)) {
            steps.push_back(draft_step(std::move(lowering), Mode::training, settings, backend,
                                       parts.size() > 1));
        }
    }
    return steps;
}

}  // namespace

RematerializationPlans::RematerializationPlans(const Model& model, const CompileSettings& settings,
                                               const DataSpec* data, const Backend& backend,
                                               Reuse reuse, std::stop_token stop)
    : monitor_{std::move(stop)},
      kernels_(backend),
      reuse_(reuse),
      batch_(settings.full_batch(data)),
      training_(draft_training(model, settings.training, data, batch_, backend)),
      rematerializer_(training_.front().program, kernels_),
      levels_{{rematerializer_.order(), rematerializer_.live_peak(), rematerializer_.cost()}} {
    const std::int64_t largest = training_.front().batch;
    if (largest < batch_) {
        auto [program, rates] = accumulated_updates(training_.front().program, settings.training);
        StepPlan update{.mode = Mode::update, .program = std::move(program)};
        update.signature.rates = rates;
        others_.push_back(finish_step(std::move(update), kernels_, reuse_));
    }
    for (const std::int64_t size :
         batch_sizes(data == nullptr ? largest : data->validation_samples, largest)) {
        others_.push_back(finish_step(draft_step(lower(model, data, Mode::evaluation, size),
                                                 Mode::evaluation, settings.training, backend),
                                      kernels_, reuse_));
    }
    std::vector<StepPlan> unplaced{training_.front()};
    unplaced.insert(unplaced.end(), others_.begin(), others_.end());
    const Plan floor = make_plan(std::move(unplaced));
    persistent_bytes_ = floor.persistent_bytes;
    floor_bytes_ = floor.peak_bytes;
}

bool RematerializationPlans::reach(std::size_t level) {
    while (level >= levels_.size() && !exhausted_) {
        const Bytes last = levels_.back().live_peak;
        const auto wanted = static_cast<Bytes>(static_cast<double>(last) * (1 - level_saving));
        while (!exhausted_ && rematerializer_.live_peak() > wanted) {
            monitor_.check();
            exhausted_ = persistent_bytes_ + rematerializer_.live_peak() <= floor_bytes_ ||
                         !rematerializer_.drop_more();
        }
        if (rematerializer_.live_peak() < last) {
            levels_.push_back(
                {rematerializer_.order(), rematerializer_.live_peak(), rematerializer_.cost()});
        }
    }
    return level < levels_.size();
}

Bytes RematerializationPlans::min_peak(std::size_t level) const {
    return std::max(floor_bytes_, persistent_bytes_ + levels_.at(level).live_peak);
}

Plan RematerializationPlans::plan(std::size_t level) {
    std::vector<StepPlan> steps;
    steps.reserve(training_.size() + others_.size());
    for (const StepPlan& draft : training_) {
        steps.push_back(
            finish_step({draft.mode, draft.batch, reordered(draft.program, levels_.at(level).order),
                         draft.signature},
                        kernels_, reuse_));
    }
    steps.insert(steps.end(), others_.begin(), others_.end());
    Plan plan = make_plan(std::move(steps));
    plan.batch = batch_;
    plan.relative_time = levels_[level].cost / levels_.front().cost;
    return plan;
}

std::optional<Plan> RematerializationPlans::first_within(Bytes budget) {
    for (std::size_t level = 0; floor_bytes_ <= budget && reach(level); ++level) {
        if (min_peak(level) <= budget) {
            if (Plan candidate = plan(level); candidate.peak_bytes <= budget) {
                return candidate;
            }
        }
    }
    return std::nullopt;
}

Plan RematerializationPlans::fit(Bytes budget) {
    if (std::optional<Plan> fitting = first_within(budget)) {
        return std::move(*fitting);
    }
    reach(std::numeric_limits<std::size_t>::max());
    // Gaps may make an earlier level the smallest.
    Plan smallest = plan(levels_.size() - 1);
    for (std::size_t end = levels_.size() - 1; end > 0 && min_peak(end - 1) <= smallest.peak_bytes;
         --end) {
        if (Plan candidate = plan(end - 1); candidate.peak_bytes <= smallest.peak_bytes) {
            smallest = std::move(candidate);
        }
    }
    return smallest;
}

}  // namespace tidemark
