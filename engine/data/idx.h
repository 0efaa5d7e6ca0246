#pragma once

#include <filesystem>
#include <string_view>

#include "engine/data/source.h"

namespace tidemark {

/// Whether a file that starts with these bytes is IDX, or is gzipped and so may be.
bool may_be_idx(std::string_view start);

/// An images file with its labels file beside it, named as MNIST's are. Errors name the file.
Source read_idx_pair(const std::filesystem::path& images);

/// A folder with a training pair, and perhaps a test pair that serves for validation.
Source read_idx_folder(const std::filesystem::path& folder);

/// An images file alone.
Array read_idx_images(const std::filesystem::path& images);

}  // namespace tidemark
