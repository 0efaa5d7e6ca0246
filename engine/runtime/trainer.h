#pragma once

#include <chrono>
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

    const Session& session() const { return session_; }

    /// How many of a batch's samples train: a last one that is too few for a batch norm does not.
    std::int64_t trainable(std::int64_t samples) const;
    /// One step, in as many micro-batches as the plan has. Throws a Divergence if the loss or a
    /// rebuilt input is not finite.
    StepReport train(const Batch& batch, std::int64_t epoch, const Watch& watch = {});
    /// The batch is one that the plan has an evaluation step for.
    Metrics evaluate(const Batch& batch);

    /// Throws a Divergence if a weight is not finite, and then leaves the file as it is.
    void save_weights(const std::filesystem::path& file) const;
    RunSummary summary() const;

private:
    using Clock = std::chrono::steady_clock;

    void load(const Recipe& recipe);
    std::vector<std::int64_t> parts_of(std::int64_t samples) const;
    void feed(const StepPlan& step, const Batch& batch, std::int64_t first);
    /// On the samples after those that the report has counted.
    void run_counted(const StepPlan& step, const Batch& batch, StepReport& report, bool profiles);
    double read_loss(const StepPlan& step);
    void watch_reconstruction(StepReport& report);
    void record(const StepReport& report);

    TrainingSettings settings_;
    Session session_;
    /// By step.
    std::vector<Feeder> feeders_;
    std::vector<std::string> notices_;
    Tensor loss_;
    RunSummary summary_;
    std::int64_t epoch_samples_ = 0;
    std::deque<double> recent_milliseconds_;
    Clock::time_point next_profile_;
    Watch watch_;
};

}  // namespace tidemark
