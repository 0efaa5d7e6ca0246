#pragma once

#include "engine/backends/backend.h"
#include "engine/ir/program.h"

namespace tidemark {

/// Joins neighbouring instructions into fused ops, where the back end gains from that. `batched`
/// says which values have a part for each sample. The batch's size makes no difference.
void fuse(Program& program, const std::vector<bool>& batched, const Backend& backend);

}  // namespace tidemark
