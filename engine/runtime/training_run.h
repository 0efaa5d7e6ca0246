#pragma once

#include <memory>
#include <optional>
#include <string>

#include "engine/data/dataset.h"
#include "engine/runtime/trainer.h"

namespace tidemark {

struct TrainingJob {
    Recipe recipe;
    /// The model as its user wrote it, to be kept with the run.
    std::string source;
    std::shared_ptr<const Dataset> data;
    /// The run folder to make. If it is empty, nothing is written.
    std::filesystem::path folder;
    /// Ends the run early, after this many steps.
    std::optional<std::int64_t> step_limit;
};

/// Trains epoch by epoch. After each one, and at the end, it validates and saves the weights.
/// Any InputError comes before the folder is made.
RunSummary run_training(const TrainingJob& job, const Backend& backend, RunObserver& observer);

}  // namespace tidemark
