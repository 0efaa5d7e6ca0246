#pragma once

#include "engine/model/settings.h"
#include "engine/runtime/session.h"

namespace tidemark {

/// One step's samples on the host, made once and filled again for each batch.
struct Batch {
    explicit Batch(const StepPlan& for_step);

    const StepPlan* step;
    Tensor input;
    Tensor target;
};

/// Writes all that the batch's step reads from the host, as the run's step `number`, from 1.
void feed(Session& session, const Batch& batch, const TrainingSettings& settings,
          std::int64_t number);

}  // namespace tidemark
