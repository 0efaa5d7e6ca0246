#include "engine/data/picture.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/data/byte_source.h"
#include "engine/data/geometry.h"
#include "engine/data/image.h"
#include "engine/data/nifti.h"
#include "engine/support/error.h"
#include "engine/support/files.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

bool has_volume_name(const std::filesystem::path& file) {
    const std::string name = lower_case(file.filename().string());
    return name.ends_with(".nii") || name.ends_with(".nii.gz");
}

bool starts_as_image(const std::filesystem::path& file) {
    try {
        return is_image(read_file_start(file, 32));
    } catch (const InputError&) {
        return false;
    }
}

bool is_volume(const std::filesystem::path& file) {
    return !starts_as_image(file) && (has_volume_name(file) || is_nifti(file));
}

}  // namespace

PictureKind picture_kind(const std::filesystem::path& file) {
    // The last three cannot be decoded, and the user should hear of that.
    constexpr std::array endings{".png", ".jpg",  ".jpeg", ".jfif", ".tif",  ".tiff",
                                 ".bmp", ".webp", ".gif",  ".heic", ".avif", ".jp2"};
    if (has_volume_name(file)) {
        return PictureKind::volume;
    }
    if (std::ranges::count(endings, lower_case(file.extension().string())) > 0 ||
        starts_as_image(file)) {
        return PictureKind::image;
    }
    std::error_code ignored;
    return std::filesystem::is_regular_file(file, ignored) && is_nifti(file) ? PictureKind::volume
                                                                             : PictureKind::none;
}

std::string picture_stem(const std::filesystem::path& file) {
    return (lower_case(file.extension().string()) == ".gz" ? file.stem() : file).stem().string();
}

Tensor read_picture(const std::filesystem::path& file, const Shape& wanted) {
    return is_volume(file) ? read_nifti(file) : read_image(file, wanted);
}

Tensor read_mask(const std::filesystem::path& file) {
    if (!is_volume(file)) {
        return read_image_mask(file);
    }
    const Tensor volume = read_nifti(file);
    if (volume.shape().front() != 1) {
        reject("has {} channels, where a mask has one class for each voxel",
               volume.shape().front());
    }
    Tensor mask(TensorType{without_batch(volume.shape())});
    std::ranges::transform(volume.floats(), mask.floats().begin(), [](float value) {
        // Labels that were saved as floats come back through a slope, and so not quite whole.
        const float label = std::round(value);
        if (label < 0 || std::isnan(label) || std::abs(value - label) > 0.02f) {
            reject("holds {}, where a mask has whole numbers from 0", value);
        }
        return std::abs(label);
    });
    return mask;
}

std::string mask_ending(const std::filesystem::path& picture) {
    return is_volume(picture) ? ".nii.gz" : ".png";
}

void write_mask(const Tensor& mask, const std::filesystem::path& picture,
                const std::filesystem::path& out) {
    const Tensor whole = resize_mask(mask, without_batch(read_picture(picture).shape()));
    const std::string content =
        is_volume(picture) ? format_nifti_mask(whole, picture) : format_png_mask(whole);
    write_file_atomically(out,
                          lower_case(out.extension().string()) == ".gz" ? gzip(content) : content);
}

}  // namespace tidemark
