#pragma once

#include "engine/data/source.h"
#include "engine/support/spooled_vector.h"

namespace tidemark {

/// Those samples only.
Samples subset(const Samples& samples, Indices indices);

/// The splits of one source, one after the other.
Samples concatenated(const BySplit<Samples>& splits);

}  // namespace tidemark
