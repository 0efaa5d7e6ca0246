#pragma once

#include <filesystem>

#include "engine/data/array.h"

namespace tidemark {

bool may_be_npy(std::string_view start);

/// Reads one array in NumPy's .npy format, of any plain number type, in either order.
Array read_npy(const ArrayFile& file);

/// What comes before the values in an .npy file of floats.
std::string format_npy_header(const Shape& shape, Bytes width = sizeof(float));

}  // namespace tidemark
