#pragma once

#include <vector>

#include "engine/ir/program.h"

namespace tidemark {

struct ParameterGradient {
    ValueId parameter;
    ValueId gradient;
};

/// Appends the backward pass. Returns the gradient of `loss` for each parameter that it depends on.
std::vector<ParameterGradient> differentiate(Program& program, ValueId loss);

}  // namespace tidemark
