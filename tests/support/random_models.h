#pragma once

#include "engine/model/model.h"

namespace tidemark::testing {

/// A valid network with branches, nested lists, repeats and reversible blocks, which the seed
/// decides.
Model random_model(std::uint64_t seed);

}  // namespace tidemark::testing
