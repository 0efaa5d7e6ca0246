#pragma once

#include "engine/support/bytes.h"

namespace tidemark {

/// What the operating system holds in RAM for this process: tensors, data, code and all.
Bytes resident_memory();

/// What this process could still take without swapping or passing its container's limit.
Bytes available_memory();

}  // namespace tidemark
