#pragma once

#include <string_view>

namespace tidemark {

/// The EXIF orientation, from 1 (upright) to 8, of a PNG or WebP file, which Qt does not look for.
/// 1 for any other file.
int chunked_orientation(std::string_view file);

}  // namespace tidemark
