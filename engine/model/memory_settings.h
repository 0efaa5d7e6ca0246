#pragma once

#include <string>

#include "engine/model/model.h"

namespace tidemark {

// The settings that decide what a training step keeps, and where: the `memory` section, and each
// block's `buffers` and `implementation`. They can change between two steps of a run.

/// The model with those settings taken from `edited`. A block that is not there keeps its own.
Model with_memory_settings(Model model, const Model& edited);

/// "budget 96.0 MiB, body: store". The models differ in nothing else.
std::string describe_memory_change(const Model& before, const Model& after);

/// The model storing every activation, as an eager framework does: with no budget, no reversal and
/// fresh buffers.
Model storing_everything(Model model);

}  // namespace tidemark
