#pragma once

#include "engine/data/source.h"
#include "engine/data/sources/images/image_reader.h"

namespace tidemark {

// Errors do not name the folder or the file that was given.

/// Images or volumes: in a folder for each class, with masks, or in a plain folder; each with or
/// without folders for the splits. Without targets, it lists every image that is no mask.
Source read_image_folder(const DataSettings& settings, bool needs_targets);

Source read_lone_image(const DataSettings& settings, bool needs_targets);

/// The images of those names, from `root`, in that order and without targets.
Source read_listed_images(const DataSettings& settings, const std::filesystem::path& root,
                          const std::vector<std::string>& names);

/// Every file that reading the folder or file with its targets would use. It opens no image, and
/// a folder that cannot be listed has none.
std::vector<std::filesystem::path> image_files(const DataSettings& settings);

}  // namespace tidemark
