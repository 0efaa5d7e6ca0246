#pragma once

#include <filesystem>
#include <string>

#include "engine/ir/tensor.h"
#include "engine/model/data_description.h"

namespace tidemark {

// Takes what a model makes of a picture back to the picture's own grid. `description` is of the
// data that the picture was read as. Errors are InputErrors that give the cause.

/// The ending of the masks that suit a picture: ".png", ".tif" or ".nii.gz".
std::string mask_ending(const std::filesystem::path& picture, const DataDescription& description);

/// Whether the file is a picture that write_mask() did not make.
bool is_users_picture(const std::filesystem::path& file);

/// Replaces `out` by the mask, brought to the picture's own size and, for a volume, place in space.
void write_mask(const Tensor& mask, const std::filesystem::path& picture,
                const std::filesystem::path& out, const DataDescription& description);

/// Undoes the turning and resampling of a NIfTI volume in an output of [C, D, H, W]. Any other
/// output stays as it is, and so does that of a sample with no file.
Tensor on_source_grid(Tensor output, const std::filesystem::path& picture,
                      const DataDescription& description);
Shape on_source_grid(Shape output, const std::filesystem::path& picture,
                     const DataDescription& description);

}  // namespace tidemark
