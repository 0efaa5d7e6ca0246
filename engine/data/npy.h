#pragma once

#include <filesystem>

#include "engine/data/array.h"
#include "engine/ir/tensor.h"

namespace tidemark {

bool may_be_npy(std::string_view start);

/// Reads one array in NumPy's .npy format, of any plain number type, in either order.
Array read_npy(const ByteSource& source);

/// Errors name the file.
Array read_npy_file(const std::filesystem::path& file);

/// The content of an .npy file that holds a tensor of floats.
std::string format_npy(const Tensor& tensor);

}  // namespace tidemark
