#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "engine/data/source.h"

namespace tidemark {

// "Image" covers 2-D files and volumes alike. Errors are InputErrors that give the cause.

enum class ImageKind { none, image, volume };

/// By the name's ending, so that a damaged image is not taken for a stray file; else by content.
/// A TIFF is an image here, however many pages it has.
ImageKind image_kind(const std::filesystem::path& file);
/// The name without its folder and ending: "a" for "scans/a.nii.gz".
std::string image_stem(const std::filesystem::path& file);

/// These two go by content.
bool is_nifti_file(const std::filesystem::path& file);
bool is_stack_of_pages(const std::filesystem::path& file);

/// The files of one sample. Paths are from the data's folder, and are text because that takes the
/// least memory.
struct ImageFiles {
    std::string image;
    /// nnU-Net keeps each channel in a file of its own.
    std::vector<std::string> more_channels;
    /// Empty if there is none.
    std::string mask;
};

/// Reads samples as settings say that leave nothing to infer.
struct ImageReader {
    /// See Samples::read for `wanted`.
    Sample read(const ImageFiles& files, const Shape& wanted) const;

    std::filesystem::path root;
    ImageSettings settings;
    /// Of the model's input; 0 if they are left to the data. A fourth is an image's alpha.
    std::int64_t channels = 0;
    /// What the model's images hold. Raw ones of 16 bits are not scaled.
    Pixels pixels = Pixels::scaled;
};

}  // namespace tidemark
