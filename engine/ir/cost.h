#pragma once

#include "engine/ir/program.h"

namespace tidemark {

/// As its op counts them.
double flops_of(const Program& program, const Instruction& instruction);

/// A static stand-in for time, in FLOPs: the arithmetic, and the bytes that are read and written.
double cost_of(const Program& program, const Instruction& instruction);

}  // namespace tidemark
