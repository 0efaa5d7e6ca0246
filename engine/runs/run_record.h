#pragma once

#include "engine/model/model.h"
#include "engine/runs/run_state.h"

namespace tidemark {

/// A run as a list of runs shows it. Reading one changes nothing, and touches no tensor.
struct RunRecord {
    std::filesystem::path folder;
    /// Frozen, with the flags that it was trained with.
    Model model;
    /// As of its last checkpoint: the steps, the scores, the peak and the step time. All zero for a
    /// run that has none, such as an imported one.
    RunState state;
    /// The weights that it started from; empty for the seed's.
    std::filesystem::path started_from;
    /// How it diverged, if it did.
    std::string failure;
    /// Whether a process, this one or another, is training it now.
    bool is_training = false;
    /// Whether it has a checkpoint, steps left, and nobody training it.
    bool can_resume = false;
    /// When it last logged a step.
    std::filesystem::file_time_type changed;
};

/// Throws an InputError that names the file.
RunRecord read_run_record(const std::filesystem::path& folder);

/// What a run started from; for one that was imported and not trained, its own weights.
WeightSource starting_weights(const std::filesystem::path& folder);

/// The model as its user wrote it, with the settings that the run really had and the weights that
/// it started from. Its paths are absolute.
Model source_of_run(const std::filesystem::path& folder);

/// Gives a run's outputs that threshold from now on. Throws an InputError if it is being trained.
void keep_threshold(const std::filesystem::path& folder, double threshold);

/// The run folders directly in a folder or in its sweeps, sorted. None if it is not there.
std::vector<std::filesystem::path> find_runs(const std::filesystem::path& folder);

}  // namespace tidemark
