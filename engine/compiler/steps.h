#pragma once

#include "engine/compiler/kernel_cache.h"
#include "engine/compiler/plan.h"
#include "engine/model/settings.h"

namespace tidemark {

/// Lowers the model, and checks a frozen one against its record.
Lowering lower_and_check(const Model& model, const DataSpec* data, Mode mode, std::int64_t batch);

/// Makes a lowering into a whole program for its mode, with no kernels or buffers yet. A training
/// step that `accumulates` leaves the weights to an update step. Throws an InputError on a mistake.
StepPlan draft_step(Lowering lowering, Mode mode, const TrainingSettings& settings,
                    const Backend& backend, bool accumulates = false);

/// Chooses kernels and places buffers.
StepPlan finish_step(StepPlan step, KernelCache& kernels, Reuse reuse = Reuse::planned);

/// The distinct sizes of the batches that cover this many samples.
std::vector<std::int64_t> batch_sizes(std::int64_t samples, std::int64_t batch);

}  // namespace tidemark
