#pragma once

#include <filesystem>

#include "engine/compiler/compile.h"
#include "engine/io/safetensors/safetensors.h"
#include "engine/model/renames.h"
#include "engine/runtime/device_pool.h"
#include "engine/runtime/parameter_store.h"

namespace tidemark {

/// What a run starts from.
struct RunConfig {
    Model model;
    /// What messages call the model: its file.
    std::string origin;
    /// Every weight of the model, from this file; or, if it is empty, from the seed.
    std::filesystem::path weights;
    /// For a model that was edited since: takes the weights that still fit, and seeds the rest.
    bool keeps_what_fits = false;
    /// Where cached blocks keep their buffers between runs. If it is null, they go with the run.
    std::shared_ptr<DevicePool> pool;
    /// Ends the search for a plan within the budget, which throws Stopped.
    std::stop_token stop;
    /// Of the blocks, since the weights were written.
    Renames renames;
};

/// The config's weights, under the names that its model has for them. Throws as WeightFile does.
WeightFile open_weights(const RunConfig& config);

/// Fills a store with the config's weights, or from the seed where it has none that fit. Throws an
/// InputError if they must match the model's, and do not. `prefix` is as in weights.h.
void load_start(ParameterStore& store, const RunConfig& config,
                const std::optional<std::string>& prefix = {});

/// Throws an InputError that names the model's file if it has mistakes, or if no plan fits its
/// budget; the message then lists the changes that would.
Plan compile_run(const RunConfig& config, const DataSpec* data, const Backend& backend);

}  // namespace tidemark
