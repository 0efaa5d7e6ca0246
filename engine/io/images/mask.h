#pragma once

#include <array>

#include "engine/io/images/raster.h"
#include "engine/model/image_settings.h"

namespace tidemark {

// A mask's label is a palette's index, a grey level, or minus a colour's 0xRRGGBB.

/// Whether a label is one that 8 bits a channel can show.
constexpr bool is_colour_or_level(float label) {
    return label <= 255;
}
/// Red, green and blue.
std::array<int, 3> colour_of(float label);

/// An image's labels, without a channel axis. What is transparent is 0. Throws an InputError if
/// its samples cannot be labels.
Tensor mask_labels(Raster image, PaletteLabels palette, bool heeds_alpha);

/// Makes whole the labels that were saved as floats. Throws an InputError for any other fraction.
void round_labels(std::span<float> labels);

}  // namespace tidemark
