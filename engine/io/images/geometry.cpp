#include "engine/io/images/geometry.h"

#include <algorithm>
#include <utility>

#include "engine/support/error.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

/// For each of three axes, where in the image each place of the result lies.
using Lookup = std::array<std::vector<std::int64_t>, 3>;

/// `shape` ends in the sizes of the lookup, and `area` is the image's over the same axes.
Tensor look_up(const Tensor& image, std::int64_t area, const Lookup& offsets, Shape shape) {
    Tensor result(TensorType{std::move(shape)});
    float* to = result.floats().data();
    for (std::int64_t plane = 0; plane < std::ssize(image.floats()); plane += area) {
        for (const std::int64_t z : offsets[0]) {
            for (const std::int64_t y : offsets[1]) {
                const float* row = &image.floats()[plane + z + y];
                to = std::ranges::transform(offsets[2], to, [row](std::int64_t x) {
                         return row[x];
                     }).out;
            }
        }
    }
    return result;
}

/// `from(axis, place, length)` gives the place along an axis of that length.
template <class From>
Tensor gather(const Tensor& image, const Shape& size, bool transposed, const From& from) {
    const auto old_size = as_three(last_axes(image.shape(), size.size()), 1);
    const auto new_size = as_three(size, 1);
    const std::array strides{old_size[1] * old_size[2], old_size[2], std::int64_t{1}};
    Lookup offsets;
    for (std::size_t axis = 0; axis < 3; ++axis) {
        offsets.at(axis).resize(new_size.at(axis));
        for (std::int64_t place = 0; axis + size.size() >= 3 && place < new_size.at(axis);
             ++place) {
            offsets.at(axis)[place] =
                strides.at(axis) * from(axis + size.size() - 3, place, old_size.at(axis));
        }
    }
    if (transposed) {
        std::swap(offsets[1], offsets[2]);
    }

    Shape shape = image.shape();
    std::ranges::copy_backward(size, shape.end());
    return look_up(image, old_size[0] * strides[0], offsets, std::move(shape));
}

}  // namespace

Tensor resize_mask(const Tensor& mask, const Shape& size) {
    return gather(mask, size, false,
                  [&](std::size_t axis, std::int64_t place, std::int64_t length) {
                      return (2 * place + 1) * length / (2 * size[axis]);
                  });
}

Tensor with_channels(Tensor image, std::int64_t channels) {
    const std::int64_t own = image.shape().front();
    if (own == channels) {
        return image;
    }
    if (own * channels != 3) {
        reject("has {}, but the model's input has {}", counted(own, "channel"), channels);
    }
    Tensor result(TensorType{with_batch(channels, without_batch(image.shape()))});
    const std::span from = image.floats();
    const std::size_t area = from.size() / own;
    for (std::size_t place = 0; place < result.floats().size(); ++place) {
        // ITU-R 601, as Pillow and OpenCV have it.
        result.floats()[place] = own == 1 ? from[place % area]
                                          : 0.299f * from[place] + 0.587f * from[area + place] +
                                                0.114f * from[2 * area + place];
    }
    return result;
}

Tensor cut(const Tensor& image, const Frame& frame) {
    return gather(image, frame.size, frame.transposed,
                  [&](std::size_t axis, std::int64_t place, std::int64_t length) {
                      const std::int64_t along =
                          frame.mirrored[axis] ? frame.size[axis] - 1 - place : place;
                      return std::clamp<std::int64_t>(frame.corner[axis] + along, 0, length - 1);
                  });
}

Reorientation Reorientation::inverse() const {
    Reorientation back;
    for (std::size_t axis = 0; axis < 3; ++axis) {
        back.along.at(along.at(axis)) = axis;
        back.reversed.at(along.at(axis)) = reversed.at(axis);
    }
    return back;
}

Shape Reorientation::of(Shape shape) const {
    const Shape size = last_axes(shape, 3);
    std::ranges::transform(along, shape.end() - 3, [&](std::size_t axis) { return size[axis]; });
    return shape;
}

Tensor turned(Tensor image, const Reorientation& turn) {
    if (turn == Reorientation{}) {
        return image;
    }
    const Shape size = last_axes(image.shape(), 3);
    const std::array strides{size[1] * size[2], size[2], std::int64_t{1}};
    Lookup offsets;
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const std::size_t old = turn.along.at(axis);
        for (std::int64_t place = 0; place < size[old]; ++place) {
            offsets.at(axis).push_back(strides.at(old) *
                                       (turn.reversed.at(axis) ? size[old] - 1 - place : place));
        }
    }
    return look_up(image, element_count(size), offsets, turn.of(image.shape()));
}

std::array<std::int64_t, 3> as_three(const Shape& axes, std::int64_t filler) {
    std::array three{filler, filler, filler};
    std::ranges::copy_backward(axes, three.end());
    return three;
}

Shape last_axes(const Shape& shape, std::size_t rank) {
    return {shape.end() - static_cast<std::ptrdiff_t>(rank), shape.end()};
}

}  // namespace tidemark
