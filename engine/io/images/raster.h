#pragma once

#include <array>
#include <vector>

#include "engine/ir/tensor.h"

namespace tidemark {

/// What a mask that Tidemark predicts names as its maker.
constexpr const char* mask_maker = "Tidemark";

/// An image's samples as its file stores them.
struct Raster {
    /// [C, H, W], or [C, D, H, W] for a stack of pages.
    Tensor samples;
    /// The most that their depth holds; 1 for numbers that are not scaled.
    float white = 255;
    /// Whether the last channel is opacity.
    bool has_alpha = false;
    /// Whether its compression changes values.
    bool is_lossy = false;
    /// Red, green, blue and alpha up to `white`. If there are any, the samples are indices.
    std::vector<std::array<float, 4>> palette;
    /// The file's height and width, if it was decoded at a smaller size.
    Shape full_size;

    std::int64_t channels() const { return samples.shape().front(); }
    Shape size() const { return without_batch(samples.shape()); }
    std::span<float> channel(std::int64_t number);
    std::span<const float> channel(std::int64_t number) const;
};

/// Whether it holds numbers of its own, far from those of pixels that are scaled to 0..1.
bool is_raw(const Raster& raster);

/// Looks the indices up, if there is a palette.
Raster without_palette(Raster raster);

/// Throws an InputError for a size over the limit.
void check_image_size(std::int64_t width, std::int64_t height);

/// Zeros for a decoder to fill. Throws a MemoryShortage if they and a copy would not fit.
Tensor blank_samples(const Shape& shape);

}  // namespace tidemark
