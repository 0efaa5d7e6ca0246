#include "engine/data/sources/images/mask_writer.h"

#include <algorithm>

#include "engine/data/sources/images/image_reader.h"
#include "engine/io/arrays/byte_source.h"
#include "engine/io/images/image.h"
#include "engine/io/images/nifti.h"
#include "engine/io/images/tiff.h"
#include "engine/support/error.h"
#include "engine/support/files.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

/// Each class as the training masks had it, where that is a number.
Tensor with_class_values(Tensor mask, std::span<const float> values) {
    if (!values.empty() && std::ranges::min(values) >= 0 &&
        std::ranges::max(mask.floats()) < static_cast<float>(values.size())) {
        for (float& label : mask.floats()) {
            label = values[static_cast<std::size_t>(label)];
        }
    }
    return mask;
}

std::string format_mask(Tensor mask, const std::filesystem::path& image,
                        const ImageSettings& settings) {
    if (is_nifti_file(image)) {
        mask = Regridding(read_nifti_grid(image), settings).back(std::move(mask), false);
        return format_nifti_mask(with_class_values(std::move(mask), settings.class_values), image);
    }
    if (settings.crop > 0) {
        reject("a mask would cover only the centre that 'crop' takes; set it to 0");
    }
    const Shape size = read_image(image, settings.pages.value_or(Pages::volume)).size();
    const Tensor whole = resize_mask(mask, size);
    return size.size() == 3 ? format_tiff_mask(with_class_values(whole, settings.class_values))
                            : format_png_mask(whole, settings.class_values);
}

std::optional<Regridding> regridding_of(const Shape& output, const std::filesystem::path& image,
                                        const DataDescription& description) {
    if (output.size() != 4 || image.empty() || !is_nifti_file(image)) {
        return std::nullopt;
    }
    return Regridding(read_nifti_grid(image), ImageSettings(description.settings));
}

}  // namespace

std::string mask_ending(const std::filesystem::path& image, const DataDescription& description) {
    if (is_nifti_file(image)) {
        return ".nii.gz";
    }
    return description.input.size() == 4 ? ".tif" : ".png";
}

bool is_users_image(const std::filesystem::path& file) {
    if (std::error_code ignored; !std::filesystem::is_regular_file(file, ignored)) {
        return false;
    }
    std::string start = read_file_start(file, 4 * kibibyte);
    if (is_tiff(start)) {
        start = read_file(file, gibibyte);  // its tags may be anywhere
    } else if (is_nifti(file)) {
        start.assign(kibibyte, '\0');
        open_maybe_gzipped(file)(start);
    } else if (!is_image(start)) {
        return false;
    }
    return start.find(mask_maker) == std::string::npos;
}

void write_mask(Tensor mask, const std::filesystem::path& image, const std::filesystem::path& out,
                const DataDescription& description) {
    const std::string content = within(image.string(), [&] {
        return format_mask(std::move(mask), image, ImageSettings(description.settings));
    });
    write_file_atomically(out,
                          lower_case(out.extension().string()) == ".gz" ? gzip(content) : content);
}

bool is_on_source_grid(const std::filesystem::path& image, const DataDescription& description) {
    const auto regridding = regridding_of(description.input, image, description);
    return !regridding || (!regridding->resamples() && !regridding->turns());
}

Tensor on_source_grid(Tensor output, const std::filesystem::path& image,
                      const DataDescription& description, bool interpolates) {
    const Shape shape = output.shape().size() == 3 && !interpolates ? with_batch(1, output.shape())
                                                                    : output.shape();
    if (const auto regridding = regridding_of(shape, image, description)) {
        return regridding->back(std::move(output), interpolates);
    }
    return output;
}

Shape on_source_grid(Shape output, const std::filesystem::path& image,
                     const DataDescription& description) {
    if (const auto regridding = regridding_of(output, image, description)) {
        return regridding->shape_back(std::move(output));
    }
    return output;
}

std::vector<double> voxel_spacing(const Shape& output, const std::filesystem::path& image,
                                  const DataDescription& description) {
    const auto regridding = regridding_of(output, image, description);
    if (!regridding || !read_nifti_grid(image).is_placed) {
        return {};
    }
    const Point spacing = regridding->spacing_at(without_batch(output));
    return {spacing.begin(), spacing.end()};
}

}  // namespace tidemark
