#pragma once

#include <functional>

#include "engine/ir/program.h"

namespace tidemark {

/// Replaces each composite op by its decomposition, and those in that by theirs, unless `is_native`
/// says that it is supported as it is. Every value keeps its id.
void inline_composites(Program& program, const std::function<bool(const Op&)>& is_native);

/// A program of that one op. Its first values are the inputs, and its results the outputs.
Program program_of(const Op& op, const Types& inputs);

}  // namespace tidemark
