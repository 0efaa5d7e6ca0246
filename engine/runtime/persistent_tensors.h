#pragma once

#include "engine/io/safetensors/safetensors.h"
#include "engine/runtime/session.h"

namespace tidemark {

// Weights pass between a session and a file in chunks, so the host never holds a second copy.
// `prefix` is what their names have before the plan's, for a plan of one part of a model.

/// Gives every persistent tensor its first values, which the seed and its name decide.
void initialize_persistent_tensors(Session& session, std::uint64_t seed,
                                   const std::string& prefix = "");

/// Reads each weight that the file has under its name and shape, and returns how many that was.
/// Throws an InputError if one is not finite.
std::int64_t load_weights(Session& session, WeightFile& file, const std::string& prefix = "");

/// Throws an InputError that lists each weight that is missing or misshapen and, unless the plan is
/// of a part (which may have an empty prefix), each that is unknown.
void check_weights(const WeightFile& file, const Plan& plan,
                   const std::optional<std::string>& prefix = {});

/// Reads every persistent tensor, the optimizer's state too. Throws an InputError unless the file
/// holds exactly those and the `others`.
void load_persistent_tensors(Session& session, WeightFile& file, WeightTypes others = {});
WeightTypes persistent_types(const Plan& plan);

/// These two take all at once, to move them to another session.
Weights read_persistent_tensors(const Session& session);
void write_persistent_tensors(Session& session, const Weights& persistent_tensors);

/// All at once, for an export.
Weights read_weights(const Session& session);

/// The parameters and running statistics.
WeightTypes weight_types(const Plan& plan);

bool is_finite(const Tensor& tensor);

}  // namespace tidemark
