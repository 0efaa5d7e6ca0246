#pragma once

#include <filesystem>
#include <string>

#include "engine/io/images/grid.h"

namespace tidemark {

// NIfTI-1 and NIfTI-2 in one file, gzipped or not. Errors are InputErrors that give the cause.

bool is_nifti(const std::filesystem::path& file);

/// [C, D, H, W], which is the file's t, z, y and x, with its slope and intercept applied.
Tensor read_nifti(const std::filesystem::path& file);

/// By the sform or else the qform, as nibabel has it. Only the header is read.
Grid read_nifti_grid(const std::filesystem::path& file);

/// A mask of [D, H, W] as an uncompressed file that lies in space where the volume `like` does.
std::string format_nifti_mask(const Tensor& mask, const std::filesystem::path& like);

}  // namespace tidemark
