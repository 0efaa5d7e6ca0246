#pragma once

#include <deque>
#include <string>

#include "engine/model/settings.h"
#include "engine/runtime/reports.h"
#include "engine/runtime/session.h"

namespace tidemark {

/// What a run starts from.
struct Recipe {
    Model model;
    /// What messages call the model: its file.
    std::string origin;
    /// Every weight of the model, from this file; or, if it is empty, from the seed.
    std::filesystem::path weights;
};

/// Throws an InputError that names the model's file if it has mistakes or is over its budget.
Plan compile_recipe(const Recipe& recipe, const DataFacts* data, const Backend& backend);

/// Throws an InputError that names the weights' file if they do not suit the plan.
Weights load_starting_weights(const Recipe& recipe, const Plan& plan);

/// One step's feeds on the host, made once and filled again for each batch.
struct Batch {
    explicit Batch(const StepPlan& for_step);

    const StepPlan* step;
    Tensor input;
    Tensor target;
};

/// Trains and evaluates a model on the batches that it is given, and keeps the score.
class Trainer {
public:
    /// Throws an InputError if the model, its weights or its budget will not do. `data` may be
    /// null.
    Trainer(const Recipe& recipe, const DataFacts* data, const Backend& backend);

    const Plan& plan() const { return session_.plan(); }
    const TrainingSettings& settings() const { return settings_; }

    /// Throws std::runtime_error if the loss is not finite.
    StepReport train(const Batch& batch, std::int64_t epoch);
    Metrics evaluate(const Batch& batch);

    /// Throws std::runtime_error if one is not finite, so that it cannot replace a good one.
    Weights weights() const;
    RunSummary summary() const;

private:
    StepUsage run(const Batch& batch);
    void record(const StepReport& report);

    TrainingSettings settings_;
    Session session_;
    Tensor rates_;
    Tensor loss_;
    Tensor prediction_;
    RunSummary summary_;
    std::int64_t epoch_samples_ = 0;
    std::deque<double> recent_milliseconds_;
};

}  // namespace tidemark
