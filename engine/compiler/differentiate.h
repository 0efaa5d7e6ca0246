#pragma once

#include <vector>

#include "engine/compiler/lower.h"
#include "engine/ir/backward.h"

namespace tidemark {

struct BackwardPass {
    /// For each parameter that the loss depends on.
    std::vector<ParameterGradient> gradients;
    std::vector<Witness> witnesses;
};

/// Appends the backward pass of `loss`. Within `units` it reads replayed and rebuilt values, which
/// ends the lives of the forward pass's own. It reads `stand_ins` throughout.
BackwardPass differentiate(Program& program, ValueId loss,
                           std::span<const ReversibleUnit> units = {},
                           const StandIns& stand_ins = {});

}  // namespace tidemark
