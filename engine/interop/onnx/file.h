#pragma once

#include <filesystem>

#include "engine/interop/onnx/graph.h"
#include "engine/io/safetensors/safetensors.h"

namespace tidemark::interop {

/// An ONNX file of opset 17, which the library's checker has passed. `weights` are further
/// constants that the graph may read; they pass through memory in chunks. Throws an InputError if
/// it would be larger than the format allows.
void write_onnx(const std::filesystem::path& file, const OnnxGraph& graph,
                const WeightTypes& weights, const RowSource& rows);

/// Of any opset, with the weights that it keeps in other files of its folder, read one at a time.
/// Tensors that hold no numbers are left out. Throws an InputError that does not name the file.
OnnxGraph read_onnx(const std::filesystem::path& file, const ConstantStore& store);

}  // namespace tidemark::interop
