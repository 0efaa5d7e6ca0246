#include "app/cli/options.h"

#include <algorithm>
#include <cstdio>

#include "app/cli/loading.h"
#include "app/cli/terminal.h"
#include "engine/analysis/weight_match.h"
#include "engine/blocks/assignment.h"
#include "engine/compiler/frontend/freeze.h"
#include "engine/io/safetensors/safetensors.h"
#include "engine/model/property_text.h"
#include "engine/runs/provenance.h"
#include "engine/runs/run_data.h"
#include "engine/support/text.h"

namespace tidemark {
namespace {

std::filesystem::path weights_of_run(const OpenedModel& opened, bool best) {
    const std::filesystem::path run = opened.file.parent_path();
    std::filesystem::path file = best ? RunFolder::best_in(run) : RunFolder::weights_in(run);
    if (std::error_code ignored; opened.weights.empty() || opened.keeps_what_fits ||
                                 !std::filesystem::exists(file, ignored)) {
        reject("--{} needs a run folder that training has written, and {} is not in one",
               best ? "best" : "latest", opened.file.string());
    }
    return file;
}

/// A model with mistakes has none, so that those are told first.
bool has_weights(const Model& model, const DataSpec* data) {
    const Lowering lowering = lower(model, data, Mode::prediction, 1);
    return !has_errors(lowering.diagnostics) &&
           std::ranges::any_of(lowering.program.values,
                               [](const Value& value) { return is_weight(value.role); });
}

void override_setting(Model& model, const Section& section, const std::string& name,
                      const PropertyValue& value) {
    if (const auto fault = find_fault(*find_spec(section.specs, name), value)) {
        std::string flag = name == "limit" ? "memory-limit" : name;
        std::ranges::replace(flag, '_', '-');
        reject("--{}: {}", flag, *fault);
    }
    (model.*section.stated)[name] = value;
}

void override_data(OpenedModel& opened, const Options& options) {
    Model& model = opened.model;
    if (!options.data.empty()) {
        if (names_other_data(opened, options) &&
            (model.frozen || (!options.weights.empty() && !data_path(model).empty()))) {
            forget_file_layout(model.data);
        }
        model.data["path"] = is_synthetic(options.data)
                                 ? options.data
                                 : std::filesystem::absolute(options.data).string();
    }
    if (const std::vector<std::string>& names = options.targets; !names.empty()) {
        model.data["target"] = names.size() == 1 ? PropertyValue(names.front())
                                                 : PropertyValue::List(names.begin(), names.end());
    }
    if (options.skip_unreadable) {
        model.data["skip_unreadable"] = true;
    }
}

}  // namespace

bool names_other_data(const OpenedModel& opened, const Options& options) {
    const std::filesystem::path own = data_path(opened.model);
    std::error_code ignored;
    return !options.data.empty() && options.data != (is_synthetic(own.native()) ? own : "") &&
           !std::filesystem::equivalent(opened.file.parent_path() / own, options.data, ignored);
}

void apply_overrides(OpenedModel& opened, const Options& options) {
    Model& model = opened.model;
    override_data(opened, options);
    if (options.tf32) {
        model.gpu["tf32"] = true;
    }
    if (options.deterministic) {
        model.gpu["deterministic"] = true;
    }
    if (options.best || options.latest) {
        opened.weights = weights_of_run(opened, options.best);
    }
    if (!options.weights.empty()) {
        opened.weights = weights_at(options.weights);
        opened.renames = renames_since(opened.weights, model);
        opened.keeps_what_fits = false;
        model.weights = {};
    }
    opened.keeps_what_fits = opened.keeps_what_fits || options.partial_weights;
    if (!options.budget.empty()) {
        override_setting(model, memory_section(), "budget", options.budget);
    }
    if (!options.memory_limit.empty()) {
        override_setting(model, memory_section(), "limit", options.memory_limit);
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
    const Graph written = model.graph;
    for (const std::string& setting : options.settings) {
        within("--set " + printable(setting), [&] { assign(model, setting); });
    }
    if (!options.threshold.empty()) {
        for (const std::string& setting : threshold_settings(model, options.threshold)) {
            within("--threshold", [&] { assign(model, setting); });
        }
    }
    if (model.graph != written) {
        renew_frozen_record(model);
    }
}

OpenedModel open_with_overrides(const Options& options) {
    OpenedModel opened = open_model(options.model);
    apply_overrides(opened, options);
    opened.model = with_description(anchored(std::move(opened.model), opened.file.parent_path()),
                                    opened.weights, options.partial_weights);
    return opened;
}

RunConfig loaded_config(const OpenedModel& opened) {
    RunConfig config = config_of(opened);
    config.process = measure_loaded_process();
    return config;
}

void settle_own_weights(OpenedModel& opened, const Options& options) {
    if (!opened.keeps_what_fits) {
        return;
    }
    Options own = options;
    own.data.clear();
    Model& model = opened.model;
    // The head may be for other classes than the weights know, which only the data can tell.
    if (const Model trained = open_with_overrides(own).model;
        !model.frozen && DataSettings(trained).exists()) {
        const DataSpec spec = load_for_training(trained, opened.weights, counter("reading")).spec();
        resolve_lazy_values(model.graph, lower(model, &spec, Mode::prediction, 1));
        model.description = spec.description;
    }
    OpenedModel sized = opened;
    size_by_weights(sized);
    if (const Lowering lowering = lower(sized.model, nullptr, Mode::prediction, 1);
        !has_errors(lowering.diagnostics)) {
        std::ranges::for_each(
            describe(match_weights(weights_of(lowering), open_weights(config_of(opened)).types())),
            tell);
    }
}

void size_by_weights(OpenedModel& opened) {
    if (!opened.weights.empty()) {
        resolve_from_weights(opened.model.graph, open_weights(config_of(opened)).types());
    }
    for (Node& node : opened.model.graph.nodes) {
        if (const auto& description = opened.model.description;
            node.type == "input" && description && !description->input.empty()) {
            node.properties.try_emplace("shape", description->input);
        }
    }
}

std::optional<Dataset> find_data(OpenedModel& opened, const Options& options) {
    if (const DataSettings settings(opened.model); !settings.path.empty()) {
        if (!options.data.empty() || settings.exists()) {
            return announced(load_for_training(opened.model, opened.weights, counter("reading")));
        }
        tell(fmt::format("tidemark: going on without the data, as {} is not there",
                         settings.path.string()));
    }
    size_by_weights(opened);
    return std::nullopt;
}

std::optional<DataSpec> describe_by_own_data(OpenedModel& opened, const Options& options) {
    if (opened.model.description) {
        return std::nullopt;
    }
    Options own = options;
    own.data.clear();
    const Model model = open_with_overrides(own).model;
    if (DataSettings(model).exists()) {
        DataSpec spec = load_for_scoring(model, opened.weights, DataUse::Purpose::scoring_own_data,
                                         counter("reading"))
                            .spec();
        tell(fmt::format("The samples are prepared as the model's own data, {}, is.",
                         data_path(model).string()));
        opened.model.description = spec.description;
        return spec;
    }
    if (const DataSettings settings(model);
        settings.normalize && settings.normalization.mean.empty() && !opened.weights.empty()) {
        reject(
            R"({}: does not record how its inputs were normalised, and {} names no training data that is at hand; name that in "path", give "mean" and "std", or set "normalize" to "none")",
            opened.weights.string(), opened.file.string());
    }
    return std::nullopt;
}

bool announce_weights(const OpenedModel& opened, const Options& options) {
    if (opened.weights.empty()) {
        return false;
    }
    const std::filesystem::path run = options.weights.empty() ? run_of(opened.weights) : "";
    std::string which;
    if (!opened.model.weights.file.empty()) {
        which = ", which the model names";
    } else if (!run.empty() && opened.weights.filename() != RunFolder::best_in("")) {
        which = ", the run's latest";
    } else if (!run.empty()) {
        which = options.best ? ", the run's best"
                             : ", the run's best, as patience ended it; --latest takes its last";
    }
    tell(fmt::format("Weights: {}{}.", opened.weights.string(), which));
    if (!opened.renames.empty()) {
        std::vector<std::string> moves;
        for (const auto& [former, present] : opened.renames) {
            moves.push_back(fmt::format("'{}' as '{}'", former, present));
        }
        tell(fmt::format("Blocks keep their weights under new names: {}.",
                         joined_at_most(moves, 10, ", ")));
    }
    return !options.weights.empty() || read_provenance(opened.weights).is_trained;
}

void require_trained(const OpenedModel& opened, const Options& options, const DataSpec* data) {
    if (announce_weights(opened, options) || !has_weights(opened.model, data)) {
        return;
    }
    if (options.allow_untrained) {
        tell("Weights: the seed's, untrained.");
    } else {
        reject(
            "{}: its weights were never trained or loaded; give a run folder or --weights, or "
            "--allow-untrained for those that the seed gives",
            opened.file.string());
    }
}

}  // namespace tidemark
