#pragma once

#include "engine/data/source.h"

namespace tidemark {

/// Recognises the format by content. Throws an InputError that names the file. Targets are
/// not looked for in samples to predict on.
Source open_source(const DataSettings& settings, bool has_targets);

}  // namespace tidemark
