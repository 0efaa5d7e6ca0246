#pragma once

#include "engine/data/source.h"

namespace tidemark {

/// Those samples only.
Samples subset(const Samples& samples, std::vector<std::int64_t> indices);

/// The splits of one source, one after the other.
Samples concatenated(const BySplit<Samples>& splits);

}  // namespace tidemark
