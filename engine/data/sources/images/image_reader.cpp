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
    /// What lay beside the values while they were decoded.
    Bytes passing = 0;
};

/// The file, the library's pixels with a turned copy, and channels that are looked up or dropped.
Bytes bytes_beside(const Raster& raster, const std::filesystem::path& file) {
    const Bytes channel = raster.samples.type().bytes() / raster.channels();
    const Bytes decoding = static_cast<Bytes>(std::filesystem::file_size(file)) +
                           (raster.white > 255 ? 4 : 2) * channel;
    return std::max(decoding, raster.has_alpha || !raster.palette.empty() ? 4 * channel : 0);
}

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
    const Bytes stored = raster.samples.type().bytes();
    Image image{.full_size = raster.full_size, .passing = bytes_beside(raster, file)};
    image.values =
        keeps_alpha ? with_alpha(std::move(raster))
                    : flattened(std::move(raster), settings.background.value_or(Background::white));
    image.passing += std::max<Bytes>(stored - image.values.type().bytes(), 0);
    return image;
}

Image read_mask(const std::filesystem::path& file, const ImageSettings& settings) {
    if (is_nifti_file(file)) {
        Tensor volume = read_nifti(file);
        if (volume.shape().front() != 1) {
            reject("has {} channels, where a mask has one class for each voxel",
                   volume.shape().front());
        }
        const Shape size = without_batch(volume.shape());
        Tensor mask = std::move(volume).reshaped(size);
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

/// The sample, and a copy of its input if that is rearranged.
Bytes decoding_bytes(const Sample& sample, bool is_copied) {
    return (is_copied ? 2 : 1) * sample.input.type().bytes() + std::ssize(sample.target.bytes());
}

void regrid(Sample& sample, const Regridding& regridding) {
    if (regridding.turns() || regridding.resamples()) {
        sample.decoding_bytes = decoding_bytes(sample, true);
    }
    sample.input = regridding.forward(std::move(sample.input), true);
    if (!sample.target.floats().empty()) {
        sample.target = regridding.forward(std::move(sample.target), false);
    }
    sample.decoding_bytes += regridding.resamples() ? decoding_bytes(sample, true) : 0;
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
    bool is_copied = !is_alone;
    if (!files.mask.empty()) {
        sample.target = within("its mask " + files.mask, [&] {
            Image mask = read_mask(root / files.mask, settings);
            is_copied = is_copied || !is_same_grid(mask.grid, first.grid);
            return laid_on(first, std::move(mask), settings, false);
        });
        if (size != sample.target.shape()) {
            reject("has the size {}, but its mask {} has {}", to_string(size), files.mask,
                   to_string(sample.target.shape()));
        }
    }

    sample.decoding_bytes = decoding_bytes(sample, is_copied);
    if (first.grid.size.empty()) {
        // A mask in colour is decoded as three channels, and may be looked up or snapped.
        sample.decoding_bytes += std::max(first.passing, 5 * std::ssize(sample.target.bytes()));
    }
    if (first.grid.is_placed) {
        regrid(sample, Regridding(first.grid, settings));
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
