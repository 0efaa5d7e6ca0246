#pragma once

#include "engine/support/random.h"
#include "engine/support/spooled_vector.h"

namespace tidemark {

/// As many draws as there are samples, with equal numbers from each class, shuffled. Within a class
/// no sample comes twice before all have come once. A sample's nth repeat is numbered as its place
/// plus n times the number of samples. Those of a negative class are left out.
Indices balanced_draws(const SpooledVector<float>& classes, Random& random);

}  // namespace tidemark
