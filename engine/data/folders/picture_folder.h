#pragma once

#include "engine/data/pictures/picture.h"
#include "engine/data/source.h"

namespace tidemark {

// Errors do not name the folder or the file that was given.

/// Images or volumes: in a folder for each class, with masks, or in a plain folder; each with or
/// without folders for the splits. Without targets, it lists every picture that is no mask.
Source read_picture_folder(const DataSettings& settings, bool needs_targets);

Source read_picture_file(const DataSettings& settings, bool needs_targets);

/// Every file that reading the folder or file with its targets would use. It opens no picture, and
/// a folder that cannot be listed has none.
std::vector<std::filesystem::path> picture_files(const DataSettings& settings);

}  // namespace tidemark
