#include "app/verbs/options.h"

#include <algorithm>
#include <cstdio>

#include "app/verbs/loading.h"
#include "engine/compiler/freeze.h"
#include "engine/exchange/safetensors.h"
#include "engine/support/error.h"

namespace tidemark {
namespace {

std::filesystem::path best_weights(const OpenedModel& opened) {
    std::filesystem::path best = RunFolder::best_in(opened.file.parent_path());
    if (std::error_code ignored;
        opened.weights.empty() || !std::filesystem::exists(best, ignored)) {
        reject("--best needs a run folder that training has written, and {} is not in one",
               opened.file.string());
    }
    return best;
}

void override_setting(Model& model, const Section& section, const std::string& name,
                      const PropertyValue& value) {
    if (const auto fault = find_fault(*find_spec(section.specs, name), value)) {
        std::string flag = name;
        std::ranges::replace(flag, '_', '-');
        reject("--{}: {}", flag, *fault);
    }
    (model.*section.stated)[name] = value;
}

}  // namespace

void apply_overrides(OpenedModel& opened, const Options& options) {
    Model& model = opened.model;
    if (!options.data.empty()) {
        model.data["path"] = is_synthetic(options.data)
                                 ? options.data
                                 : std::filesystem::absolute(options.data).string();
    }
    if (!options.target.empty()) {
        model.data["target"] = options.target;
    }
    if (options.skip_unreadable) {
        model.data["skip_unreadable"] = true;
    }
    if (options.tf32) {
        model.gpu["tf32"] = true;
    }
    if (options.deterministic) {
        model.gpu["deterministic"] = true;
    }
    if (options.best) {
        opened.weights = best_weights(opened);
    }
    if (!options.weights.empty()) {
        opened.weights = options.weights;
    }
    if (!options.budget.empty()) {
        override_setting(model, memory_section(), "budget", options.budget);
    }
    if (!options.buffers.empty()) {
        override_setting(model, memory_section(), "buffers", options.buffers);
    }
    for (const auto& [name, value] : {std::pair{"batch", options.batch},
                                      {"micro_batch", options.micro_batch},
                                      {"epochs", options.epochs},
                                      {"seed", options.seed}}) {
        if (value) {
            override_setting(model, training_section(), name, *value);
        }
    }
}

OpenedModel open_with_overrides(const Options& options) {
    OpenedModel opened = open_model(options.model);
    apply_overrides(opened, options);
    opened.model = anchored(std::move(opened.model), opened.file.parent_path());
    return opened;
}

std::optional<DataFacts> find_data_facts(OpenedModel& opened, const Options& options) {
    if (const DataSettings settings(opened.model); !settings.path.empty()) {
        if (!options.data.empty() || settings.exists()) {
            return load_aloud(settings).facts();
        }
        fmt::print(stderr, "tidemark: going on without the data, as {} is not there\n",
                   settings.path.string());
    }
    if (!opened.weights.empty()) {
        resolve_from_weights(opened.model.graph, WeightFile(opened.weights).types());
    }
    return std::nullopt;
}

void warn_if_untrained(const OpenedModel& opened) {
    if (opened.weights.empty()) {
        fmt::print(stderr, "tidemark: no weights are given, so the model is untrained\n");
    }
}

}  // namespace tidemark
