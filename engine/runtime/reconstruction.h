#pragma once

#include "engine/runtime/reports.h"
#include "engine/runtime/session.h"

namespace tidemark {

/// Rounding alone stays far below this, and gradients are off by about as much as their inputs.
constexpr double reconstruction_bound = 1e-3;

/// For each reversible block that dropped its input in the step just run, how far the rebuilt input
/// is from it: the distance between two samples as a share of the first's length. Infinite for NaN.
BlockFigures measure_reconstruction(const Session& session, const StepPlan& step);

/// What to tell the user of a block whose error is above the bound.
Diagnostic reconstruction_warning(const std::string& block, double error);

}  // namespace tidemark
