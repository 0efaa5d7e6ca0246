#pragma once

#include "engine/ir/program.h"

namespace tidemark {

/// As its op counts them.
double flops_of(const Program& program, const Instruction& instruction);

/// A static stand-in for time, in FLOPs: the arithmetic, and the bytes that are read and written,
/// on disk too.
double cost_of(const Program& program, const Instruction& instruction);

/// What it adds to that if one of the inputs is offloaded.
double offloading_cost(const Program& program, const Instruction& instruction, std::size_t input);

}  // namespace tidemark
