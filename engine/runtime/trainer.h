#pragma once

#include <deque>
#include <string>

#include "engine/model/settings.h"
#include "engine/runtime/feeds.h"
#include "engine/runtime/recipe.h"
#include "engine/runtime/reports.h"
#include "engine/runtime/session.h"

namespace tidemark {

/// Trains and evaluates a model on the batches that it is given, and keeps the score.
class Trainer {
public:
    /// Throws an InputError if the model, its weights or its budget will not do. `data` may be
    /// null.
    Trainer(const Recipe& recipe, const DataFacts* data, const Backend& backend);

    const Plan& plan() const { return session_.plan(); }
    const TrainingSettings& settings() const { return settings_; }

    Bytes planned_peak_bytes() const { return summary_.planned_peak_bytes; }
    /// What the user should know of how the run was set up.
    const std::vector<std::string>& notices() const { return notices_; }

    /// Throws std::runtime_error if the loss or a rebuilt input is not finite.
    StepReport train(const Batch& batch, std::int64_t epoch);
    Metrics evaluate(const Batch& batch);

    /// Throws std::runtime_error if one is not finite, so that it cannot replace a good one.
    Weights weights() const;
    RunSummary summary() const;

private:
    StepUsage run(const Batch& batch);
    void note_set_up(const Recipe& recipe, const Weights& kept);
    void watch_reconstruction(StepReport& report);
    void record(const StepReport& report);

    TrainingSettings settings_;
    Session session_;
    std::vector<std::string> notices_;
    Tensor loss_;
    Tensor prediction_;
    RunSummary summary_;
    std::int64_t epoch_samples_ = 0;
    std::deque<double> recent_milliseconds_;
};

}  // namespace tidemark
