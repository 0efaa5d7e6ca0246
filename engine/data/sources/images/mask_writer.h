#pragma once

#include <filesystem>
#include <string>

#include "engine/ir/tensor.h"
#include "engine/model/data_description.h"

namespace tidemark {

// Takes what a model makes of an image back to the image's own grid. `description` is of the
// data that the image was read as. Errors are InputErrors that give the cause.

/// The ending of the masks that suit an image: ".png", ".tif" or ".nii.gz".
std::string mask_ending(const std::filesystem::path& image, const DataDescription& description);

/// Whether the file is an image that write_mask() did not make.
bool is_users_image(const std::filesystem::path& file);

/// Replaces `out` by the mask, brought to the image's own size and, for a volume, place in space.
void write_mask(Tensor mask, const std::filesystem::path& image, const std::filesystem::path& out,
                const DataDescription& description);

/// Whether the image was neither turned nor resampled.
bool is_on_source_grid(const std::filesystem::path& image, const DataDescription& description);

/// Undoes the turning and resampling of a NIfTI volume in an output of [C, D, H, W] or a mask of
/// [D, H, W]. Any other output stays as it is, and so does that of a sample with no file.
Tensor on_source_grid(Tensor output, const std::filesystem::path& image,
                      const DataDescription& description, bool interpolates);
Shape on_source_grid(Shape output, const std::filesystem::path& image,
                     const DataDescription& description);

/// The millimetres between such an output's voxels, along D, H and W. Empty if no header tells.
std::vector<double> voxel_spacing(const Shape& output, const std::filesystem::path& image,
                                  const DataDescription& description);

}  // namespace tidemark
