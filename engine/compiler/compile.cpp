#include "engine/compiler/compile.h"

#include <algorithm>

#include "engine/compiler/memory/rematerialization_plans.h"
#include "engine/compiler/settings.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

/// The plan of the first choice of kernels that fits the budget or, if none does, the smallest. A
/// later choice serves only budgets that the earlier cannot, so a smaller one never gives a higher
/// peak.
template <class Make>
Plan first_that_fits(const CompileSettings& settings, const Backend& backend, const Make& make) {
    Plan smallest;
    for (const auto& choice : settings.kernel_choices(backend)) {
        if (Plan plan = make(*choice);
            smallest.steps.empty() || plan.peak_bytes < smallest.peak_bytes) {
            smallest = std::move(plan);
        }
        if (!settings.budget || smallest.peak_bytes <= *settings.budget) {
            break;
        }
    }
    return smallest;
}

}  // namespace

Lowering analyze(const Model& model, const DataSpec* data) {
    const CompileSettings settings(model);
    const std::int64_t part =
        largest_micro_batch(settings.full_batch(data), settings.training.micro_batch);
    return lower_and_check(model, data, Mode::training, part);
}

Plan compile(const Model& model, const DataSpec* data, const Backend& backend, Reuse reuse,
             const std::stop_token& stop) {
    const CompileSettings settings(model);
    return first_that_fits(settings, backend, [&](const Backend& choice) {
        RematerializationPlans plans(model, settings, data, choice, reuse, stop);
        return settings.budget ? plans.fit(*settings.budget) : plans.plan(0);
    });
}

Plan compile_prediction(const Model& model, const DataSpec& data, std::int64_t samples,
                        const Backend& backend, Mode mode, bool keeps_predictions) {
    const CompileSettings settings(model);
    return first_that_fits(settings, backend, [&](const Backend& choice) {
        KernelCache kernels(choice);
        for (std::int64_t batch = std::min(
                 largest_micro_batch(settings.training.batch, settings.training.micro_batch),
                 samples);
             ; batch /= 2) {
            std::vector<StepPlan> steps;
            for (const SampleShapes& bucket : buckets_of(model, &data)) {
                for (const std::int64_t size : batch_sizes(samples, batch)) {
                    steps.push_back(
                        finish_step(draft_step(lower_bucket(model, &data, bucket, mode, size), mode,
                                               settings.training, choice,
                                               {.keeps_predictions = keeps_predictions}),
                                    kernels));
                }
            }
            if (Plan plan = make_plan(std::move(steps));
                batch == 1 || !settings.budget || plan.peak_bytes <= *settings.budget) {
                return plan;
            }
        }
    });
}

Plan compile_lowered(const Model& model, std::vector<Lowering> lowerings, const Backend& backend) {
    const CompileSettings settings(model);
    return first_that_fits(settings, backend, [&](const Backend& choice) {
        KernelCache kernels(choice);
        std::vector<StepPlan> steps(lowerings.size());
        std::ranges::transform(lowerings, steps.begin(), [&](const Lowering& lowering) {
            return finish_step(
                draft_step(lowering, Mode::prediction, settings.training, choice, {}), kernels);
        });
        return make_plan(std::move(steps));
    });
}

void check_budget(const Model& model, const Plan& plan) {
    if (const auto budget = memory_budget(model); budget && plan.peak_bytes > *budget) {
        reject("{} needs at least {} ({} bytes), over the budget of {}", plan.purpose(),
               format_bytes(plan.peak_bytes), format_count(plan.peak_bytes), format_bytes(*budget));
    }
}

}  // namespace tidemark
