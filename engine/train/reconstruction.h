#pragma once

#include "engine/io/safetensors/safetensors.h"
#include "engine/runtime/reports.h"
#include "engine/runtime/session.h"

namespace tidemark {

/// Rounding alone stays far below this, and gradients are off by about as much as their inputs.
constexpr double reconstruction_bound = 1e-3;

/// For each reversible block that dropped its input in the step just run, how far the rebuilt input
/// is from it: the distance between two samples as a share of the first's length. Infinite for NaN.
PerBlock measure_reconstruction(const Session& session, const StepPlan& step);

/// "its input is rebuilt with a relative error of 0.02".
std::string describe_drift(double error);

/// The model with that reversible or inverse block storing its inputs.
Model keeping_input(Model model, const std::string& block);

/// A block must store its inputs, and there is no memory for that. The trainer is as it was after
/// its last step.
class NoRoomForInputs : public InputError {
public:
    using InputError::InputError;
};

/// Each reversible block's latest error. One that is over the bound stays, as its block rebuilds
/// nothing from then on. A checkpoint keeps them, so that a resumed run decides as this one would.
class DriftRecord {
public:
    DriftRecord() = default;
    explicit DriftRecord(WeightFile& checkpoint);

    void note(const PerBlock& errors);

    /// Whether a block of the step has never been measured, or was so near the bound that it may
    /// pass it next.
    bool is_at_risk(const StepPlan& step) const;
    /// Those of the step's blocks that are over the bound.
    PerBlock drifting(const StepPlan& step) const;

    /// As a checkpoint holds them.
    const Weights& tensors() const { return errors_; }

private:
    std::optional<double> error_of(const std::string& block) const;

    Weights errors_;
};

}  // namespace tidemark
