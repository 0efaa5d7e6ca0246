#pragma once

#include "engine/data/source.h"

namespace tidemark {

/// Recognises the format by content. Throws an InputError that names the file. Targets are
/// not looked for in samples to predict on.
Source open_source(const DataSettings& settings, bool has_targets);

/// Every file that reading the data with its targets would use. None if it is not there.
std::vector<std::filesystem::path> files_of_data(const DataSettings& settings);

}  // namespace tidemark
