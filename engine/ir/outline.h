#pragma once

#include <functional>
#include <span>

#include "engine/ir/program.h"

namespace tidemark {

/// A run of a program's instructions as one fused op. Its inputs are what they read from outside,
/// and its outputs those of their values that are `wanted`, with any sums over the batch last.
Instruction outline(const Program& program, std::span<const Instruction> members,
                    const std::function<bool(ValueId)>& wanted);

}  // namespace tidemark
