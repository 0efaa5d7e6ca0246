#pragma once

#include <filesystem>
#include <string>

#include "engine/runtime/parameter_store.h"

namespace tidemark {

// A run's frozen weights are backed by its weights file. A checkpoint has only their hash.

/// Empty if there are none. Checkpoints store this, so the way that it is computed must not change.
std::string hash_frozen_weights(const ParameterStore& store);

/// Throws an InputError that names the file, unless its frozen weights have that hash.
void load_frozen_weights(ParameterStore& store, const std::filesystem::path& weights,
                         const std::string& hash);

}  // namespace tidemark
