#pragma once

#include "engine/runtime/session.h"

namespace tidemark {

/// Of the evaluation step just run, from 0 to 1, over samples and positions. Empty unless its loss
/// is a cross-entropy.
std::optional<double> measure_accuracy(const Session& session, const StepPlan& step);

}  // namespace tidemark
