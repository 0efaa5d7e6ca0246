#include "engine/runtime/run_config.h"

#include "engine/analysis/advice.h"
#include "engine/model/settings.h"
#include "engine/runtime/weights.h"
#include "engine/support/error.h"

namespace tidemark {

WeightFile open_weights(const RunConfig& config) {
    WeightFile file(config.weights);
    file.rename(config.renames);
    return file;
}

void load_start(ParameterStore& store, const RunConfig& config,
                const std::optional<std::string>& prefix) {
    std::optional<WeightFile> file;
    if (!config.weights.empty()) {
        file = open_weights(config);
    }
    if (file && !config.keeps_what_fits) {
        check_weights(*file, store.tensors(), prefix);
    }
    initialize(store, TrainingSettings(config.model).seed, prefix.value_or(""),
               file ? &*file : nullptr);
}

Plan compile_run(const RunConfig& config, const DataSpec* data, const Backend& backend) {
    Plan plan = within(config.origin, [&] {
        return compile(config.model, data, backend, Reuse::planned, config.stop);
    });
    try {
        check_budget(config.model, plan);
    } catch (const InputError& error) {
        std::string offers;
        for (const Remedy& remedy : find_remedies(config.model, data, backend, config.stop)) {
            offers += "\n  " + describe(remedy, plan.peak_bytes);
        }
        reject(
            "{}: {}; {}{}", config.origin, error.what(),
            offers.empty() ? "no smaller batch fits either" : "these changes would fit:", offers);
    }
    return plan;
}

}  // namespace tidemark
