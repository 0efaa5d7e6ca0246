#pragma once

#include "engine/model/settings.h"

namespace tidemark {

/// The learning rate of a step, counted from 1. After any warm-up, these are PyTorch's
/// CosineAnnealingLR and StepLR, stepped for each batch; and its OneCycleLR without the momentum.
double scheduled_rate(const TrainingSettings& settings, std::int64_t step,
                      std::int64_t steps_per_epoch);

}  // namespace tidemark
