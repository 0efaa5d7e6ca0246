#pragma once

#include "engine/handover/staging.h"
#include "engine/model/model.h"
#include "engine/support/monitor.h"

namespace tidemark::handover {

/// A frozen model's data as it is just before normalisation, in training-x.npy, training-y.npy and
/// the same for validation. So train.py needs no reader for pictures, volumes or tables.
void stage_prepared_data(Staging& staging, const Model& model, const Monitor& monitor);

}  // namespace tidemark::handover
