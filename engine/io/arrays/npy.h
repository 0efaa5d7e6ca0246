#pragma once

#include <filesystem>

#include "engine/io/arrays/array.h"

namespace tidemark {

bool may_be_npy(std::string_view start);

/// Reads one array in NumPy's .npy format, of any plain number type, in either order.
Array read_npy(const ArrayFile& file);

/// Whether a file that starts so has the very header that Tidemark writes. NumPy spaces its own
/// otherwise.
bool has_own_npy_header(std::string_view start);

/// What comes before the values in an .npy file of floats or, for the kind 'i', of integers.
std::string format_npy_header(const Shape& shape, Bytes width = sizeof(float), char kind = 'f');

}  // namespace tidemark
