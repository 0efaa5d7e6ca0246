#pragma once

#include <vector>

#include "engine/compiler/lower.h"

namespace tidemark {

struct BackwardPass {
    /// For each parameter that the loss depends on.
    std::vector<ParameterGradient> gradients;
    std::vector<Witness> witnesses;
};

/// Appends the backward pass of `loss`. Within `units` it reads replayed and rebuilt values, which
/// ends the lives of the forward pass's own.
BackwardPass differentiate(Program& program, ValueId loss,
                           std::span<const ReversibleUnit> units = {});

}  // namespace tidemark
