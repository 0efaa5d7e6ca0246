#pragma once

#include <cstdint>
#include <vector>

#include "engine/data/source.h"

namespace tidemark {

/// Moves a seeded share of the training split to the validation split, keeping their order. Where
/// samples have labels, each class gives up its share to within one sample. Returns the indices
/// that stay for training.
std::vector<std::int64_t> hold_out(Source& source, double share, std::uint64_t seed);

/// Those samples only.
Samples subset(const Samples& samples, std::vector<std::int64_t> indices);

}  // namespace tidemark
