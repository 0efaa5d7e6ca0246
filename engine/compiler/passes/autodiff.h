#pragma once

#include <vector>

#include "engine/compiler/frontend/lower.h"
#include "engine/ir/backward.h"

namespace tidemark {

struct BackwardPass {
    /// For each parameter that the loss depends on.
    std::vector<ParameterGradient> gradients;
    std::vector<ReconstructionProbe> probes;
};

/// Appends the backward pass of `loss`. Within `units` it reads recomputed and rebuilt values,
/// which ends the lives of the forward pass's own. It reads `value_map` throughout.
BackwardPass differentiate(Program& program, ValueId loss,
                           std::span<const ReversibleUnit> units = {},
                           const ValueMap& value_map = {});

}  // namespace tidemark
