#pragma once

#include "engine/data/dataset.h"
#include "engine/interop/staging.h"

namespace tidemark::interop {

/// A frozen model's data, split as its ledger says, and not normalised.
Dataset load_unnormalized(const Model& model, SampleLedger ledger, const Monitor& monitor);

/// Such data in training-x.npy, training-y.npy and the same for validation, with the training split
/// in the order that shuffling starts from. So train.py needs no reader for images, volumes or
/// tables. `description` is the model's: what float32 would blur is written as float64.
void stage_prepared_data(Staging& staging, const Dataset& data, const DataDescription& description,
                         const Monitor& monitor);

}  // namespace tidemark::interop
