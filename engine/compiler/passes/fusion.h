#pragma once

#include "engine/backends/backend.h"
#include "engine/ir/program.h"

namespace tidemark {

/// Joins neighbouring instructions into fused ops, where the back end gains from that.
void fuse(Program& program, const Backend& backend);

}  // namespace tidemark
