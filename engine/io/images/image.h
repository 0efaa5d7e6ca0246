#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "engine/io/images/raster.h"
#include "engine/model/image_settings.h"

namespace tidemark {

// Errors are InputErrors that give the cause.

/// Whether a file that starts with these bytes is an image of a format that can be read.
bool is_image(std::string_view start);

/// Upright, as its EXIF says. With a `min_side`, a far larger JPEG is decoded at a smaller size.
Raster read_image(const std::filesystem::path& file, Pages pages, std::int64_t min_side = 0);

/// False if the header rules it out, which takes no decoding.
bool may_be_transparent(const std::filesystem::path& file);

/// Images of [1, H, W] or [3, H, W] from 0 to 1, side by side in a square, as a PNG.
std::string format_png_grid(std::span<const Tensor> images);

/// A PNG whose pixels are the classes' numbers. Its palette shows each class as its value in
/// `class_values` or, without one, in a colour of its own.
std::string format_png_mask(const Tensor& mask, std::span<const float> class_values);

}  // namespace tidemark
