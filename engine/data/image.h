#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "engine/ir/tensor.h"

namespace tidemark {

// Images are turned upright as their EXIF says. Errors are InputErrors that give the cause.

/// Whether a file that starts with these bytes is an image of a format that can be read.
bool is_image(std::string_view start);

/// From 0 to 1: [1, H, W] if every pixel is grey, and else [3, H, W]. Alpha is dropped, unless
/// `wanted` has four channels. A JPEG that is far larger than `wanted` is decoded at a smaller
/// size.
Tensor read_image(const std::filesystem::path& file, const Shape& wanted = {});

/// [H, W] of palette indices, of grey levels, or of minus each colour's 0xRRGGBB.
Tensor read_image_mask(const std::filesystem::path& file);

/// A PNG whose pixels are the classes' numbers, with a palette that tells them apart.
std::string format_png_mask(const Tensor& mask);

}  // namespace tidemark
