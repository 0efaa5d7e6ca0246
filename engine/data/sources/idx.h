#pragma once

#include <string_view>

#include "engine/data/source.h"

namespace tidemark {

/// Whether a file that starts with these bytes is IDX, or is gzipped and so may be.
bool may_be_idx(std::string_view start);

/// An images file with its labels file beside it, named as MNIST's are. Errors name the file.
Source read_idx_pair(const DataSettings& settings, bool needs_targets);

bool is_idx_folder(const std::filesystem::path& folder);
/// A folder with a training pair, a test pair, or both.
Source read_idx_folder(const DataSettings& settings, bool needs_targets);

}  // namespace tidemark
