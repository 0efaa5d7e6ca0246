#include "engine/data/sources/images/image_reader.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/data/sources/images/mask_levels.h"
#include "engine/io/images/image.h"
#include "engine/io/images/mask.h"
#include "engine/io/images/nifti.h"
#include "engine/io/images/pixels.h"
#include "engine/io/images/tiff.h"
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

/// A file's values, and where they lie if it says so.
struct Image {
    Tensor values;
    Grid grid;
    /// As a Raster's.
    Shape full_size;
};

Image read_image_or_volume(const std::filesystem::path& file, const ImageReader& reader,
                           bool keeps_alpha, std::int64_t min_side) {
    const ImageSettings& settings = reader.settings;
    if (is_nifti_file(file)) {
        return {read_nifti(file), read_nifti_grid(file)};
    }
    Raster raster = read_image(file, settings.pages.value_or(Pages::volume), min_side);
    if (reader.pixels == Pixels::scaled && is_raw(raster)) {
        reject(
            R"(holds numbers up to {}, where the other images are scaled to 0..1; save it as they are, or set "pixels" to "raw")",
            std::ranges::max(raster.samples.floats()));
    }
    if (reader.pixels == Pixels::raw && raster.white > 255 && !raster.has_alpha &&
        raster.palette.empty()) {
        raster.white = 1;
    }
    Image image{.full_size = raster.full_size};
    image.values =
        keeps_alpha ? with_alpha(std::move(raster))
                    : flattened(std::move(raster), settings.background.value_or(Background::white));
    return image;
}

Image read_mask(const std::filesystem::path& file, const ImageSettings& settings) {
    if (is_nifti_file(file)) {
        const Tensor volume = read_nifti(file);
        if (volume.shape().front() != 1) {
            reject("has {} channels, where a mask has one class for each voxel",
                   volume.shape().front());
        }
        Tensor mask(without_batch(volume.shape()),
                    {volume.floats().begin(), volume.floats().end()});
        round_labels(mask.floats());
        return {std::move(mask), read_nifti_grid(file)};
    }
    Raster image = read_image(file, settings.pages.value_or(Pages::volume));
    const bool is_lossy = image.is_lossy;
    Tensor mask = mask_labels(std::move(image), settings.palette.value_or(PaletteLabels::indices),
                              settings.background != Background::none);
    if (!settings.smooth_masks.value_or(is_lossy)) {
        return {std::move(mask)};
    }
    if (settings.class_values.empty()) {
        reject("is blurred by lossy compression, so 'class_values' must list its true labels");
    }
    return {snapped(mask, settings.class_values, is_lossy)};
}

Tensor laid_on(const Image& first, Image other, const ImageSettings& settings, bool accumulating) {
    return settings.alignment == VolumeAlignment::stored
               ? std::move(other.values)
               : aligned(std::move(other.values), other.grid, first.grid, accumulating);
}

void append_channels(Tensor& image, const Tensor& more, const std::string& file) {
    Shape shape = image.shape();
    if (without_batch(more.shape()) != without_batch(shape)) {
        reject("has the size {}, but its channel {} has {}", to_string(without_batch(shape)), file,
               to_string(without_batch(more.shape())));
    }
    shape.front() += more.shape().front();
    Tensor both(TensorType{shape});
    std::ranges::copy(more.floats(), std::ranges::copy(image.floats(), both.floats().begin()).out);
    image = std::move(both);
}

}  // namespace

ImageKind image_kind(const std::filesystem::path& file) {
    // The last three cannot be decoded, and the user should hear of that.
    constexpr std::array endings{".png", ".jpg",  ".jpeg", ".jfif", ".tif",  ".tiff",
                                 ".bmp", ".webp", ".gif",  ".heic", ".avif", ".jp2"};
    if (has_volume_name(file)) {
        return ImageKind::volume;
    }
    if (std::ranges::count(endings, lower_case(file.extension().string())) > 0 ||
        starts_as_image(file)) {
        return ImageKind::image;
    }
    std::error_code ignored;
    return std::filesystem::is_regular_file(file, ignored) && is_nifti(file) ? ImageKind::volume
                                                                             : ImageKind::none;
}

std::string image_stem(const std::filesystem::path& file) {
    return (lower_case(file.extension().string()) == ".gz" ? file.stem() : file).stem().string();
}

bool is_nifti_file(const std::filesystem::path& file) {
    return !starts_as_image(file) && (has_volume_name(file) || is_nifti(file));
}

bool is_stack_of_pages(const std::filesystem::path& file) {
    return is_tiff(read_file_start(file, 4)) && is_tiff_stack(read_file(file, gibibyte));
}

Sample ImageReader::read(const ImageFiles& files, const Shape& wanted) const {
    const bool is_alone = files.more_channels.empty();
    const bool resizes_image = wanted.size() == 3;
    std::int64_t min_side = 0;
    if (resizes_image && is_alone && files.mask.empty() && !settings.resizer) {
        const auto side = static_cast<double>(std::max(wanted[1], wanted[2]));
        min_side = std::llround(std::min(settings.crop > 0 ? side / settings.crop : side, 1e9));
    }
    Image first =
        read_image_or_volume(root / files.image, *this, channels == 4 && is_alone, min_side);
    for (const std::string& file : files.more_channels) {
        const Tensor more = within("its channel " + file, [&] {
            return laid_on(first, read_image_or_volume(root / file, *this, false, 0), settings,
                           true);
        });
        append_channels(first.values, more, file);
    }
    // Grey and colour convert into each other, but a scan's channels are no colours.
    if (const std::int64_t own = first.values.shape().front();
        channels > 0 && own != channels && (!is_alone || !first.grid.size.empty())) {
        reject("has {}, but the model's input has {}", counted(own, "channel"), channels);
    }
    Sample sample{std::move(first.values)};
    const Shape size = without_batch(sample.input.shape());
    if (!files.mask.empty()) {
        sample.target = within("its mask " + files.mask, [&] {
            return laid_on(first, read_mask(root / files.mask, settings), settings, false);
        });
        if (size != sample.target.shape()) {
            reject("has the size {}, but its mask {} has {}", to_string(size), files.mask,
                   to_string(sample.target.shape()));
        }
    }

    if (first.grid.is_placed) {
        const Regridding regridding(first.grid, settings);
        sample.input = regridding.forward(std::move(sample.input), true);
        if (!files.mask.empty()) {
            sample.target = regridding.forward(std::move(sample.target), false);
        }
    } else if (resizes_image && size.size() == 2 &&
               (settings.crop > 0 || settings.resizer ||
                settings.interpolation != Interpolation::bilinear)) {
        // Stretching by the usual filter is left to fit_to(), as for any other data.
        sample.input =
            framed(std::move(sample.input), first.full_size, without_batch(wanted), settings);
        if (!files.mask.empty()) {
            sample.target = resize_mask(sample.target, without_batch(wanted));
        }
    }
    return sample;
}

}  // namespace tidemark
