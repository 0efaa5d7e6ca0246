#pragma once

#include <string_view>

#include "engine/io/images/raster.h"

namespace tidemark {

/// Not turned upright. With a `min_side`, a far larger image is decoded at a smaller size.
/// Throws an InputError for damage that the decoder would only warn of, too.
Raster decode_jpeg(std::string_view bytes, std::int64_t min_side);

}  // namespace tidemark
