#include "engine/io/images/raster.h"

#include <algorithm>

#include "engine/io/arrays/array.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

namespace tidemark {

std::span<float> Raster::channel(std::int64_t number) {
    const std::size_t area = samples.floats().size() / channels();
    return samples.floats().subspan(number * area, area);
}

std::span<const float> Raster::channel(std::int64_t number) const {
    const std::size_t area = samples.floats().size() / channels();
    return samples.floats().subspan(number * area, area);
}

bool is_raw(const Raster& raster) {
    constexpr float furthest_pixel = 16;
    return raster.white == 1 && std::ranges::any_of(raster.samples.floats(), [](float value) {
               return value > furthest_pixel || value < -furthest_pixel;
           });
}

Raster without_palette(Raster raster) {
    if (raster.palette.empty()) {
        return raster;
    }
    const bool has_alpha = std::ranges::any_of(
        raster.palette, [&](const auto& colour) { return colour[3] < raster.white; });
    Raster colours{.samples = blank_samples(with_batch(has_alpha ? 4 : 3, raster.size())),
                   .white = raster.white,
                   .has_alpha = has_alpha};
    for (std::int64_t channel = 0; channel < colours.channels(); ++channel) {
        std::ranges::transform(
            raster.channel(0), colours.channel(channel).begin(), [&](float index) {
                const auto entry = static_cast<std::size_t>(index);
                return entry < raster.palette.size() ? raster.palette[entry][channel] : 0;
            });
    }
    return colours;
}

void check_image_size(std::int64_t width, std::int64_t height) {
    if (constexpr std::int64_t max = 250'000'000; width > max / std::max<std::int64_t>(height, 1)) {
        reject("is {} by {} pixels, over the limit of {}", width, height, format_count(max));
    }
}

Tensor blank_samples(const Shape& shape) {
    check_room(2 * bytes_for<float>(element_count(shape)), "decoding it");
    return Tensor(TensorType{shape});
}

}  // namespace tidemark
