#pragma once

#include "engine/data/source.h"

namespace tidemark {

/// A CSV or TSV file. A column of numbers is one input, and one of categories is an input for each.
/// Errors name the line, but not the file.
Source read_table(const DataSettings& settings, bool needs_targets);

}  // namespace tidemark
