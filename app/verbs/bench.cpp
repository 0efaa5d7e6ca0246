#include "app/verbs/run_report.h"
#include "app/verbs/verbs.h"
#include "engine/runtime/benchmark.h"

namespace tidemark::verbs {

void bench(const Options& options) {
    constexpr std::int64_t default_steps = 20;
    const auto backend = open_device(options.device);
    OpenedModel opened = open_with_overrides(options);
    const std::optional<DataFacts> facts = find_data_facts(opened, options);
    run_and_report(options, [&](RunObserver& bar) {
        return run_benchmark(recipe_of(opened), facts ? &*facts : nullptr,
                             options.steps.value_or(default_steps), *backend, bar);
    });
}

}  // namespace tidemark::verbs
