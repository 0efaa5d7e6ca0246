#include "engine/io/images/mask.h"

#include <algorithm>
#include <cmath>

#include "engine/support/error.h"

namespace tidemark {

namespace {

void pack_colours(const Raster& image, std::span<float> labels) {
    const std::array channels{image.channel(0), image.channel(1), image.channel(2)};
    // Deep colours are told apart by 8 bits each, unless they are small numbers in three copies.
    const bool are_copies = std::ranges::equal(channels[0], channels[1]) &&
                            std::ranges::equal(channels[0], channels[2]);
    const bool is_deep = image.white > 255 && (!are_copies || std::ranges::max(channels[0]) > 255);
    const float scale = is_deep ? 255 / image.white : 1;
    for (std::size_t place = 0; place < labels.size(); ++place) {
        const auto level = [&](std::size_t channel) {
            return std::clamp(std::rint(channels[channel][place] * scale), 0.0f, 255.0f);
        };
        const bool is_grey = level(0) == level(1) && level(0) == level(2);
        labels[place] = is_grey ? level(0) : -((level(0) * 256 + level(1)) * 256 + level(2));
    }
}

void clear_transparent(std::span<const float> alpha, std::span<float> labels) {
    const auto [min, max] = std::ranges::minmax(alpha);
    if (min == max) {
        // One colour that cannot be seen is an empty mask. Several are labels with an unused alpha.
        if (max == 0 && std::ranges::min(labels) == std::ranges::max(labels)) {
            std::ranges::fill(labels, 0);
        }
        return;
    }
    const float threshold = (min + max) / 2;
    bool is_black = true;
    for (std::size_t place = 0; place < labels.size(); ++place) {
        labels[place] = alpha[place] > threshold ? labels[place] : 0;
        is_black = is_black && labels[place] == 0;
    }
    if (is_black) {
        // It is drawn in alpha alone.
        std::ranges::transform(alpha, labels.begin(),
                               [&](float opacity) { return opacity > threshold ? 255.0f : 0.0f; });
    }
}

}  // namespace

std::array<int, 3> colour_of(float label) {
    const auto value = static_cast<int>(std::abs(label));
    return label < 0 ? std::array{value >> 16, (value >> 8) & 0xff, value & 0xff}
                     : std::array{value, value, value};
}

Tensor mask_labels(Raster image, PaletteLabels palette, bool heeds_alpha) {
    if (palette == PaletteLabels::colours) {
        image = without_palette(std::move(image));
    }
    Tensor mask(TensorType{image.size()});
    const std::span labels = mask.floats();
    const std::int64_t colours = image.channels() - (image.has_alpha ? 1 : 0);
    if (colours == 3) {
        pack_colours(image, labels);
    } else if (colours == 1) {
        std::ranges::copy(image.channel(0), labels.begin());
        round_labels(labels);
        if (const float min = std::ranges::min(labels); min < 0) {
            reject("holds {}, where an image's labels start at 0", min);
        }
    } else {
        reject("has {} channels, where a mask has one class for each position", colours);
    }
    if (image.has_alpha && heeds_alpha) {
        clear_transparent(image.channel(colours), labels);
    }
    return mask;
}

void round_labels(std::span<float> labels) {
    for (float& value : labels) {
        // They may come back through a slope, and so not quite whole.
        const float label = std::rint(value);
        if (!std::isfinite(value) || std::abs(value - label) > 0.02f) {
            reject("holds {}, where a mask has whole numbers", value);
        }
        value = label == 0 ? 0 : label;  // never -0
    }
}

}  // namespace tidemark
