#pragma once

#include <filesystem>
#include <string>

#include "engine/interop/onnx/graph.h"

namespace tidemark::interop {

/// The bytes of an ONNX file of opset 17, which the library's checker has passed. Throws an
/// InputError if it would be larger than the format allows.
std::string format_onnx(OnnxGraph graph);

/// Of any opset, with the weights that it keeps in other files of its folder. Tensors that hold no
/// numbers are left out. Throws an InputError that does not name the file.
OnnxGraph read_onnx(const std::filesystem::path& file);

}  // namespace tidemark::interop
