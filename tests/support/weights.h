#pragma once

#include <filesystem>

#include "engine/runtime/weights.h"

namespace tidemark::testing {

/// A whole file in memory, which the engine itself never holds.
Weights load_safetensors(const std::filesystem::path& file);

}  // namespace tidemark::testing
