#pragma once

#include <filesystem>
#include <string>

#include "engine/ir/tensor.h"

namespace tidemark {

// Images and NIfTI volumes alike. Errors are InputErrors that give the cause.

enum class PictureKind { none, image, volume };

/// By the name's ending, so that a damaged picture is not taken for a stray file; else by content.
PictureKind picture_kind(const std::filesystem::path& file);
/// The name without its folder and ending: "a" for "scans/a.nii.gz".
std::string picture_stem(const std::filesystem::path& file);

/// See read_image() for `wanted`.
Tensor read_picture(const std::filesystem::path& file, const Shape& wanted = {});
/// Whole numbers, without a channel axis.
Tensor read_mask(const std::filesystem::path& file);

/// The ending of the masks that suit a picture: ".png" or ".nii.gz".
std::string mask_ending(const std::filesystem::path& picture);
/// Replaces `out` by the mask, brought to the picture's own size and, for a volume, place in space.
void write_mask(const Tensor& mask, const std::filesystem::path& picture,
                const std::filesystem::path& out);

}  // namespace tidemark
