#pragma once

#include "engine/ir/tensor.h"

namespace tidemark {

/// Writes an example into a row of each of a batch's tensors, from the field of that name. A
/// tensor's type and shape say whether classes go in as integers, as floats or one-hot.
void collate(const NamedTensors& example, std::int64_t row, NamedTensors& batch);

}  // namespace tidemark
