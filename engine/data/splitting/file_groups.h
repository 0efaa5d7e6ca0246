#pragma once

#include "engine/data/scan.h"

namespace tidemark {

/// Gives each sample the subject that a regular expression finds in its name: the first group in
/// brackets, or else the whole match. Throws an InputError for a name without one.
void group_files(SplitScan& found, const Samples& samples, const std::string& pattern);

}  // namespace tidemark
