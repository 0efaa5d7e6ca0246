#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "engine/ir/tensor.h"

namespace tidemark {

/// Floats of any width become float32. PyTorch's `num_batches_tracked` entries are skipped.
Weights parse_safetensors(std::string_view bytes);
std::string format_safetensors(const Weights& weights);

/// Throws an InputError that names the file.
Weights load_safetensors(const std::filesystem::path& file);
void save_safetensors(const std::filesystem::path& file, const Weights& weights);

}  // namespace tidemark
