#pragma once

#include <cstdint>

#include "engine/runtime/session.h"

namespace tidemark {

/// What a resident starts from, which the seed and its name decide.
Tensor first_values(const Value& value, std::uint64_t seed);

/// Gives every resident its first values, from `given` where a weight of its name and shape is
/// there.
void initialize_residents(Session& session, std::uint64_t seed, const Weights& given = {});

/// The parameters and running statistics, in PyTorch's layouts.
Weights read_weights(const Session& session);

/// Throws an InputError that lists each weight that is missing, misshapen, not finite or unknown.
void check_weights(const Weights& given, const Plan& plan);

bool is_finite(const Tensor& tensor);

}  // namespace tidemark
