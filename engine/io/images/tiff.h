#pragma once

#include <string>
#include <string_view>

#include "engine/io/images/raster.h"
#include "engine/model/image_settings.h"

namespace tidemark {

// Errors are InputErrors that give the cause. Thumbnails and a pyramid's levels are no pages.

bool is_tiff(std::string_view start);

/// Upright. Unsigned samples of up to 16 bits have a white; any others are plain numbers.
Raster decode_tiff(std::string bytes, Pages pages);

/// Whether its pages make a volume.
bool is_tiff_stack(std::string bytes);

/// A page for each slice of a mask of [D, H, W].
std::string format_tiff_mask(const Tensor& mask);

}  // namespace tidemark
