#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "engine/data/dataset.h"
#include "engine/runtime/devices.h"
#include "engine/runtime/recipe.h"
#include "engine/runtime/run_folder.h"

namespace tidemark {

/// What the command line said. An empty string was not given.
struct Options {
    std::string model;
    std::string data;
    std::string weights;
    std::string budget;
    std::string out;
    std::string inverse;
    std::string buffers;
    std::string target;
    std::string split;
    std::optional<std::int64_t> batch;
    std::optional<std::int64_t> micro_batch;
    std::optional<std::int64_t> epochs;
    std::optional<std::int64_t> steps;
    std::optional<std::int64_t> seed;
    DeviceChoice device;
    bool tf32 = false;
    bool deterministic = false;
    bool json = false;
    bool best = false;
    bool resume = false;
    bool partial_weights = false;
    bool skip_unreadable = false;
    bool largest_batch = false;
    bool trade_offs = false;
};

/// Puts the flags in place of the model's own settings.
void apply_overrides(OpenedModel& opened, const Options& options);

/// MODEL with the flags applied, and its data's path made absolute.
OpenedModel open_with_overrides(const Options& options);

/// For verbs that need only shapes. Empty if no data is named, or if the model's own is not there;
/// "auto" is then resolved from the weights, if there are any.
std::optional<DataFacts> find_data_facts(OpenedModel& opened, const Options& options);

void warn_if_untrained(const OpenedModel& opened);

}  // namespace tidemark
