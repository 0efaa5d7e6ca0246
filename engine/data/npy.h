#pragma once

#include "engine/data/array.h"

namespace tidemark {

/// Reads one array in NumPy's .npy format, of any plain number type, in either order.
Array read_npy(const ByteSource& source);

}  // namespace tidemark
