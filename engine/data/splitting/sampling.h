#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/support/random.h"

namespace tidemark {

/// As many draws as there are samples, with equal numbers from each class, shuffled. Within a class
/// no sample comes twice before all have come once. A sample's nth repeat is numbered as its place
/// plus n times the number of samples. Those of a negative class are left out.
std::vector<std::int64_t> balanced_draws(std::span<const float> classes, Random& random);

}  // namespace tidemark
