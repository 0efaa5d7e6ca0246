#pragma once

#include "engine/backends/backend.h"
#include "engine/backends/selftest/op_cases.h"

namespace tidemark {

/// Of each op at each rank, the table's first case and its last.
std::vector<OpCase> short_op_cases();

/// Checks an accelerator on those, unless the user's cache folder says that this GPU has passed
/// with this software. Throws std::runtime_error, with the faults, if it fails.
void validate_device(const Backend& backend);

}  // namespace tidemark
