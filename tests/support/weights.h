#pragma once

#include <filesystem>

#include "engine/runtime/session.h"

namespace tidemark::testing {

// Whole sets of weights in memory, which the engine itself never holds.

Weights load_safetensors(const std::filesystem::path& file);
void save_safetensors(const std::filesystem::path& file, const Weights& weights);
Weights read_weights(const Session& session);
WeightTypes types_of(const Weights& weights);

}  // namespace tidemark::testing
