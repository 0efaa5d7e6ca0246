#pragma once

#include "engine/data/feeding/sample_cache.h"
#include "engine/io/images/geometry.h"
#include "engine/support/random.h"

namespace tidemark {

/// A patch anywhere in the sample. Every third is around some position that is not background, as
/// small structures would otherwise hardly be seen.
Frame random_patch(const StoredSample& sample, const Shape& size, bool has_mask, Random& random);

/// Shifts, mirrors and turns a frame at random.
void move_at_random(Frame& frame, const Augmentation& augmentation, Random& random);

/// Changes contrast and brightness at random.
void relight_at_random(Tensor& input, const Augmentation& augmentation, Random& random);

}  // namespace tidemark
