#pragma once

#include "engine/runtime/inputs.h"

namespace tidemark {

/// A step's draw from Beta(alpha, alpha).
double mixup_share(double alpha, std::uint64_t seed, std::int64_t step);

/// The batch with each sample taken by that share, and the one before it by the rest; the first
/// goes with the last, as in torchvision. A position of a cross-entropy's target that either
/// leaves out stays out. It refers to `batch`.
Batch mixed(const Batch& batch, double share, const StepPlan& step);

}  // namespace tidemark
