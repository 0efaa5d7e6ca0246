#pragma once

#include "engine/io/safetensors/safetensors.h"
#include "engine/runtime/parameter_store.h"

namespace tidemark {

// Weights pass between a store and a file in chunks, so the host never holds a second copy.
// `prefix` is what their names have before the store's, for a plan of one part of a model.

/// Gives every tensor its first values, which the seed and its name decide. A weight that a file
/// has, under its name and shape, is read from there.
void initialize(ParameterStore& store, std::uint64_t seed, const std::string& prefix = "",
                WeightFile* file = nullptr);

/// Reads one tensor, which the file must have with its shape. Throws an InputError if a weight is
/// not finite.
void load_tensor(ParameterStore& store, const std::string& name, WeightFile& file,
                 const std::string& prefix = "");

/// Throws an InputError that lists each weight that is missing or misshapen and, unless the tensors
/// are of a part (which may have an empty prefix), each that is unknown.
void check_weights(const WeightFile& file, const PersistentTensors& tensors,
                   const std::optional<std::string>& prefix = {});

/// All at once, for checks.
Weights read_weights(const ParameterStore& store);

bool is_finite(const Tensor& tensor);

}  // namespace tidemark
