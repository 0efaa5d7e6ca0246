#pragma once

#include <string_view>

#include "engine/io/images/geometry.h"

namespace tidemark {

/// The EXIF orientation of a JPEG, PNG or WebP file, from 1 to 8. It is 1 if there is none.
int exif_orientation(std::string_view file);

/// What makes an image upright that is stored in an orientation of EXIF or TIFF.
Reorientation upright_turn(int orientation);

}  // namespace tidemark
