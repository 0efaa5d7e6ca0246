#pragma once

#include <optional>
#include <string>

#include "engine/backends/backend.h"
#include "engine/backends/selftest/op_cases.h"

namespace tidemark {

/// The largest difference, as a share of the largest expected magnitude. Infinite for a NaN.
double relative_error(const Tensor& actual, const Tensor& expected);

/// Runs a case on a back end and on the reference, and says what is wrong, if anything: a result,
/// a write outside the outputs, or a result when the output takes over an input's memory or
/// the kernel is replayed from a recording.
std::optional<std::string> check_kernel(const Backend& backend, const OpCase& op_case);

}  // namespace tidemark
