#include "engine/io/images/pixels.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/io/arrays/array.h"
#include "engine/io/images/geometry.h"
#include "engine/io/images/resize.h"
#include "engine/support/error.h"

namespace tidemark {

namespace {

Raster scaled(Raster image) {
    image = without_palette(std::move(image));
    const float white = std::exchange(image.white, 1);
    for (float& sample : image.samples.floats()) {
        sample /= white;
    }
    return image;
}

/// Lays the colours of a scaled image on the background. Returns how far the most visible pixel
/// differs from it, or 1 unless the opacity varies.
float composite(Raster& image, Background background) {
    const float ground = std::array{1.0f, 0.0f, 0.5f}.at(static_cast<std::size_t>(background));
    const std::span alpha = image.channel(image.channels() - 1);
    float contrast = 0;
    for (std::int64_t channel = 0; channel + 1 < image.channels(); ++channel) {
        const std::span colours = image.channel(channel);
        for (std::size_t place = 0; place < colours.size(); ++place) {
            colours[place] = colours[place] * alpha[place] + ground * (1 - alpha[place]);
            contrast = std::max(contrast, std::abs(colours[place] - ground));
        }
    }
    const auto [min, max] = std::ranges::minmax(alpha);
    return max - min > 0.25f ? contrast : 1;
}

/// The size that timm and torchvision resize to before they take the centre.
Shape size_before_crop(const Shape& own, const Shape& size, const ImageSettings& settings) {
    const auto widened = [&](std::size_t axis) {
        return std::floor(static_cast<double>(size[axis]) / settings.crop);
    };
    const std::array lengths{static_cast<double>(own[0]), static_cast<double>(own[1])};
    if (settings.squashes && widened(0) * widened(1) <= 1e9) {
        return {static_cast<std::int64_t>(widened(0)), static_cast<std::int64_t>(widened(1))};
    }
    const std::size_t tight = widened(0) / lengths[0] >= widened(1) / lengths[1] ? 0 : 1;
    const double other = widened(tight) * lengths.at(1 - tight) / lengths.at(tight);
    if (other * widened(tight) > 1e9) {
        reject("would be {:.0f} by {:.0f} pixels before its 'crop'", other, widened(tight));
    }
    Shape result(2, static_cast<std::int64_t>(widened(tight)));
    result[1 - tight] =
        static_cast<std::int64_t>(size[0] == size[1] ? other : std::nearbyint(other));
    return result;
}

/// Pillow takes the width first, and cuts a cubic's overshoot off after each pass.
Tensor resize_within_range(Tensor image, const Shape& size, Interpolation filter) {
    const auto [min, max] = std::ranges::minmax(image.floats());
    for (const Shape& step : {Shape{image.shape()[1], size[1]}, size}) {
        image = resize(std::move(image), step, filter);
        for (float& value : image.floats()) {
            value = std::clamp(value, std::min(min, 0.0f), std::max(max, 1.0f));
        }
    }
    return image;
}

}  // namespace

Tensor flattened(Raster image, Background background) {
    image = scaled(std::move(image));
    if (image.has_alpha && background != Background::none &&
        composite(image, background) < 1.0f / 255) {
        reject("is a drawing on a transparent ground, in the very colour of the 'background'");
    }
    std::int64_t channels = image.channels() - (image.has_alpha ? 1 : 0);
    if (channels == 3 && std::ranges::equal(image.channel(0), image.channel(1)) &&
        std::ranges::equal(image.channel(0), image.channel(2))) {
        channels = 1;
    }
    if (channels == image.channels()) {
        return std::move(image.samples);
    }
    const std::span kept = image.samples.floats().first(channels * image.channel(0).size());
    return {with_batch(channels, image.size()), {kept.begin(), kept.end()}};
}

Tensor with_alpha(Raster image) {
    image = scaled(std::move(image));
    const std::int64_t colours = image.channels() - (image.has_alpha ? 1 : 0);
    if (image.channels() >= 4 || colours == 2) {
        return std::move(image.samples);
    }
    Raster result{blank_samples(with_batch(4, image.size()))};
    for (std::int64_t channel = 0; channel < 3; ++channel) {
        std::ranges::copy(image.channel(channel % colours), result.channel(channel).begin());
    }
    if (image.has_alpha) {
        std::ranges::copy(image.channel(colours), result.channel(3).begin());
    } else {
        std::ranges::fill(result.channel(3), 1);
    }
    return std::move(result.samples);
}

bool is_lost_on(Raster image, Background background) {
    image = scaled(std::move(image));
    return image.has_alpha && composite(image, background) < 0.125f;
}

Tensor framed(Tensor image, const Shape& full_size, const Shape& size,
              const ImageSettings& settings) {
    const Shape own = without_batch(image.shape());
    const Shape whole = settings.crop > 0
                            ? size_before_crop(full_size.empty() ? own : full_size, size, settings)
                            : size;
    check_room(bytes_for<float>(image.shape().front() * std::max(own[0], whole[0]) * whole[1]),
               "resizing it");
    image = settings.resizer && holds_bytes(image)
                ? resize_bytes(image, whole, settings.interpolation, *settings.resizer)
                : resize_within_range(std::move(image), whole, settings.interpolation);
    Frame centre{size};
    for (std::size_t axis = 0; axis < 2; ++axis) {
        const std::int64_t spare = whole[axis] - size[axis];
        centre.corner[axis] = settings.resizer == Resizer::transformers
                                  ? spare / 2
                                  : std::llrint(static_cast<double>(spare) / 2);
    }
    return whole == size ? image : cut(image, centre);
}

}  // namespace tidemark
