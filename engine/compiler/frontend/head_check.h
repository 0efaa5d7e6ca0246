#pragma once

#include "engine/compiler/frontend/lower.h"

namespace tidemark {

/// Adds a diagnostic for each way in which the end of a model would train, but not to its task: an
/// activation that squashes the logits, far more outputs than classes, and classes that are really
/// a measurement. The lowering must be of a training step, and without errors. `data` may be null.
void check_head(Lowering& lowering, const DataSpec* data, Severity severity);

}  // namespace tidemark
