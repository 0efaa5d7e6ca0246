#pragma once

#include "engine/ir/program.h"

namespace tidemark {

/// Two for each multiply-add of a convolution, a matrix product or an LSTM; for any other op, one
/// for each element of its largest operand.
double flops_of(const Program& program, const Instruction& instruction);

/// A static stand-in for time, in FLOPs: the arithmetic, and the bytes that are read and written.
double cost_of(const Program& program, const Instruction& instruction);

}  // namespace tidemark
