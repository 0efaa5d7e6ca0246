#include "engine/train/benchmark.h"

#include <algorithm>
#include <numbers>

#include "engine/support/random.h"

namespace tidemark {

Batch random_batch(const Plan& plan, std::uint64_t seed) {
    const StepPlan& step = plan.steps.front();
    const auto whole = [&](ValueId input) {
        TensorType type = step.program.values[input].type;
        type.shape.front() = plan.batch;
        return std::make_shared<Tensor>(type);
    };
    const auto inputs = whole(step.signature.input);
    const auto targets = whole(step.signature.target);
    Random random(seed, "batch");
    const auto noise = [&] {
        constexpr float unit_variance = std::numbers::sqrt3_v<float>;
        return random.uniform(-unit_variance, unit_variance);
    };
    const std::int64_t classes = step.program.shape(step.signature.prediction).at(1);
    std::ranges::generate(inputs->floats(), noise);
    std::ranges::generate(targets->floats(), [&] {
        return step.signature.criterion.targets == Targets::probabilities ? random.uniform(0, 1)
                                                                          : noise();
    });
    std::ranges::generate(targets->integers(),
                          [&] { return static_cast<std::int32_t>(random.below(classes)); });
    return {
        plan.batch, [=, samples = plan.batch](std::int64_t first, Tensor& input, Tensor& target) {
            const auto copy = [&](const Tensor& from, Tensor& to) {
                std::ranges::copy(
                    from.bytes().subspan(from.bytes().size() / samples * first, to.bytes().size()),
                    to.bytes().begin());
            };
            copy(*inputs, input);
            copy(*targets, target);
        }};
}

RunSummary run_benchmark(const RunConfig& config, const DataSpec* data, std::int64_t steps,
                         const Backend& backend, RunObserver& observer) {
    Trainer trainer(config, data, backend);
    const Batch batch = random_batch(trainer.plan(), trainer.settings().seed);
    observer.started({backend.description(), 1, steps, trainer.planned_peak_bytes(), {}});
    double seconds = 0;
    for (std::int64_t step = 0; step < steps && observer.proceed(); ++step) {
        StepReport report = trainer.train(batch, 1);
        seconds += report.milliseconds / 1000;
        report.elapsed_seconds = seconds;
        observer.stepped(report);
    }
    RunSummary summary = trainer.summary();
    summary.last.elapsed_seconds = seconds;
    summary.stopped = summary.last.step < steps;
    return summary;
}

}  // namespace tidemark
