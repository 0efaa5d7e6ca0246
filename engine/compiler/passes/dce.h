#pragma once

#include "engine/ir/program.h"

namespace tidemark {

/// Drops the instructions that no result and no update depends on, such as the input's gradient.
void eliminate_dead_code(Program& program);

}  // namespace tidemark
