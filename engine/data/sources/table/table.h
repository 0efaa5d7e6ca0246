#pragma once

#include "engine/data/source.h"

namespace tidemark {

/// A table of delimited text. A column of numbers or times is one input, which is NaN in a gap, and
/// one of categories is an input for each. Errors name the line, but not the file.
Source read_table(const DataSettings& settings, bool needs_targets);

}  // namespace tidemark
