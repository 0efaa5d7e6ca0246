#pragma once

#include "engine/data/picture.h"
#include "engine/data/source.h"

namespace tidemark {

// Errors do not name the folder or the file that was given.

/// Images or volumes: in a folder for each class, in images/ with masks/ or imagesTr/ with
/// labelsTr/, or in a plain folder; each with or without train/, val/ and test/ above.
Source read_picture_folder(const DataSettings& settings, bool needs_targets);

Source read_picture_file(const DataSettings& settings, bool needs_targets);

}  // namespace tidemark
