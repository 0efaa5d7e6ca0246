#pragma once

#include "engine/backends/backend.h"
#include "engine/ir/program.h"

namespace tidemark {

using ChooseKernel = std::function<Kernel(const Op&, const Types&)>;

/// Runs a body's instructions one after the other, each on the whole batch, with what passes
/// between them in scratch. Its first values are the inputs, and its results the outputs.
Kernel unfused_kernel(const Program& body, const ChooseKernel& choose);

}  // namespace tidemark
