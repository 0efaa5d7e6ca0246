#pragma once

#include "engine/data/source.h"

namespace tidemark {

/// Pads a sample's ids, and any target for each of them, to that length; and leaves the targets at
/// padding out. Throws an InputError for what is no id, and for a sample that is too long.
Sample fit_tokens(Sample sample, std::int64_t length, bool has_classes);

/// For each token the one after it, and -1 where there is none.
Tensor next_tokens(const Tensor& ids);

/// Without the padding at its end.
std::int64_t length_of(const Tensor& ids);

}  // namespace tidemark
