#pragma once

#include "engine/data/dataset.h"
#include "engine/runs/run_folder.h"

namespace tidemark {

// Loads a model's data in the light of what its weights have seen. `weights` may be empty, and the
// model's data path must be absolute. All throw an InputError that names the file, or Stopped.

/// Empty for none, and for another tool's.
SampleLedger ledger_of(const std::filesystem::path& weights, const Monitor& monitor = {});

/// The model with the description that its weights carry. Of weights that are taken only in part, a
/// frozen model's own goes first.
Model with_description(Model model, const std::filesystem::path& weights, bool are_partial = false);

/// The same for a whole model, whose weights may be a run folder.
OpenedModel with_description(OpenedModel opened);

/// No sample that the weights have trained on is held out. `held_out` is as in DataUse.
Dataset load_for_training(const Model& model, const std::filesystem::path& weights,
                          const Monitor& monitor = {}, Indices held_out = {});

/// Refuses data that is not what the run began with.
Dataset load_for_resuming(const Model& model, const std::filesystem::path& run,
                          const Monitor& monitor = {});

/// Dataset::split_to_score() then holds no sample that the weights have trained on, wherever there
/// is another.
Dataset load_for_scoring(const Model& model, const std::filesystem::path& weights,
                         DataUse::Purpose purpose = DataUse::Purpose::scoring_own_data,
                         const Monitor& monitor = {});

/// The weights whose record tells which samples were trained on: these or, if another tool wrote
/// them and the model is a run's, the run's own, which they must have started from.
std::filesystem::path weights_on_record(const OpenedModel& opened);

}  // namespace tidemark
