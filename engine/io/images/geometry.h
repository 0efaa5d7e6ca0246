#pragma once

#include <array>
#include <vector>

#include "engine/ir/tensor.h"
#include "engine/model/image_settings.h"

namespace tidemark {

// A size is a shape's spatial axes, of which there are one to three. They are a tensor's last, so
// the same call serves an image and its mask.

/// Each position takes the value of the nearest.
Tensor resize_mask(const Tensor& mask, const Shape& size);

/// Grey to colour or colour to grey. Throws an InputError for any other change.
Tensor with_channels(Tensor image, std::int64_t channels);

/// A part of an image, and which way round it is taken.
struct Frame {
    Shape size;
    /// Where it starts. Beyond the image, the edge's values go on.
    Shape corner = Shape(size.size());
    std::vector<bool> mirrored = std::vector<bool>(size.size());
    /// Swaps the last two axes, which must be of one size.
    bool transposed = false;
};

Tensor cut(const Tensor& image, const Frame& frame);

/// A new order and direction for a tensor's last three axes.
struct Reorientation {
    /// For each new axis, the old one that it runs along, and whether it runs against it.
    std::array<std::size_t, 3> along{0, 1, 2};
    std::array<bool, 3> reversed{};

    Reorientation inverse() const;
    Shape of(Shape shape) const;

    bool operator==(const Reorientation&) const = default;
};

Tensor turned(Tensor image, const Reorientation& turn);

/// One to three axes as three, with `filler` before them.
std::array<std::int64_t, 3> as_three(const Shape& axes, std::int64_t filler);
/// The last `rank` axes.
Shape last_axes(const Shape& shape, std::size_t rank);

}  // namespace tidemark
