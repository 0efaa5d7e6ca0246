#pragma once

#include "engine/runs/run_folder.h"
#include "engine/runs/sweep/shared_split.h"
#include "engine/runs/sweep/trial.h"

namespace tidemark {

struct SweepRequest {
    /// With its paths absolute and its weights' description.
    OpenedModel base;
    /// Each KEY=VALUE that was applied to its file.
    std::vector<std::string> settings;
    SearchSpace space;
    std::filesystem::path folder;
    std::optional<std::int64_t> step_limit;
    /// Successive halving: one in this many variants goes on, for that many times the steps.
    std::optional<std::int64_t> halving;
    /// Leaves out all but the trial of this number, from 1.
    std::optional<std::int64_t> only;
};

/// Trains variants of a model, each into a run folder. Those folders are all its state, so a sweep
/// that was killed goes on where it was.
class Sweep {
public:
    /// Called before a trial trains, and once it has stopped.
    using TrialHook = std::function<void(const Trial& trial, bool is_over)>;

    /// Throws an InputError for a mistake in the request, or if the folder holds anything else.
    explicit Sweep(SweepRequest request);

    const std::vector<Trial>& trials() const { return trials_; }
    /// The metric that the trials are compared by; empty for the task's own.
    std::string monitor() const { return TrainingSettings(request_.base.model).monitor; }
    /// What was inferred of the data, and what else the user should know; a sentence each.
    const std::vector<std::string>& data_notes() const { return data_notes_; }
    const std::vector<std::string>& notices() const { return notices_; }

    /// Finds each trial's peak, and fails those that cannot train or fit. It writes nothing.
    /// The monitor counts trials. Throws Stopped.
    void plan(const Backend& backend, const Monitor& monitor = {});
    /// After plan(). Returns false if the observer stopped it.
    bool train(const Backend& backend, RunObserver& observer, const TrialHook& hook = {});

private:
    /// What makes a folder this sweep's.
    std::string identity() const;
    void check_folder() const;
    void plan_trial(Trial& trial, const Backend& backend, const Monitor& monitor);
    /// Returns whether its run has work left before that step.
    bool read_progress(Trial& trial, std::int64_t step) const;
    void advance(Trial& trial, std::int64_t step, const Backend& backend, RunObserver& observer,
                 const TrialHook& hook);
    /// How often the variants are halved.
    std::int64_t count_rungs() const;
    /// Where a trial is judged, that many rungs before its end.
    std::int64_t step_of_rung(const Trial& trial, std::int64_t rungs_left) const;
    void drop_laggards(std::int64_t rungs_left);

    SweepRequest request_;
    SharedSplit data_;
    std::vector<Trial> trials_;
    std::vector<std::string> data_notes_;
    std::vector<std::string> notices_;
    bool is_stopped_ = false;
};

}  // namespace tidemark
