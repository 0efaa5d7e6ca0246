#include "engine/runtime/benchmark.h"

#include <algorithm>
#include <numbers>

#include "engine/support/random.h"

namespace tidemark {

Batch random_batch(const StepPlan& step, std::uint64_t seed) {
    Batch batch(step);
    Random random(seed, "batch");
    const auto noise = [&] {
        constexpr float unit_variance = std::numbers::sqrt3_v<float>;
        return random.uniform(-unit_variance, unit_variance);
    };
    const std::int64_t classes = step.program.shape(step.ports.prediction).at(1);
    std::ranges::generate(batch.input.floats(), noise);
    std::ranges::generate(batch.target.floats(), [&] {
        return step.ports.targets == Targets::probabilities ? random.uniform(0, 1) : noise();
    });
    std::ranges::generate(batch.target.integers(),
                          [&] { return static_cast<std::int32_t>(random.below(classes)); });
    return batch;
}

RunSummary run_benchmark(const Recipe& recipe, const DataFacts* data, std::int64_t steps,
                         const Backend& backend, RunObserver& observer) {
    Trainer trainer(recipe, data, backend);
    const Batch batch = random_batch(trainer.plan().steps.front(), trainer.settings().seed);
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
