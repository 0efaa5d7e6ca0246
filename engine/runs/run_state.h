#pragma once

#include "engine/io/safetensors/safetensors.h"
#include "engine/runtime/reports.h"

namespace tidemark {

/// What a checkpoint keeps beside its tensors. The order of samples, their augmentation, dropout's
/// masks and the learning rate all follow from the seed and the step, and so need no keeping.
struct RunState {
    /// As metrics.csv has it. Its step is 0 before the first.
    StepReport last;
    /// The last step of the schedule.
    std::int64_t scheduled_steps = 0;
    /// To notice that the data has changed.
    std::int64_t training_samples = 0;
    std::int64_t validation_samples = 0;
    /// Of the frozen weights that the checkpoint leaves out; else empty.
    std::string frozen_hash;
    std::vector<PlanChange> plan_changes;

    /// Of the last step's epoch so far.
    double epoch_loss = 0;
    std::int64_t epoch_samples = 0;
    /// The epochs that have been compared with the best.
    std::int64_t judged_epochs = 0;
    std::optional<BestEpoch> best;
    bool ran_out_of_patience = false;
    /// The latest, at whatever step.
    std::optional<Metrics> validation;

    double median_milliseconds = 0;
    Bytes planned_peak_bytes = 0;

    /// Of the weights that stand for the run: its latest or, if patience ended it, its best.
    /// Without a validation split they are the best epoch's training loss.
    std::optional<Metrics> standing_metrics() const {
        return best && (ran_out_of_patience || validation_samples == 0) ? best->metrics
                                                                        : validation;
    }
};

std::string format_run_state(const RunState& state, std::string_view monitor);
/// Throws an InputError that names the file.
RunState read_run_state(const WeightFile& checkpoint);

}  // namespace tidemark
