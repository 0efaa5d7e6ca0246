#pragma once

#include <compare>
#include <cstdint>
#include <vector>

#include "engine/ir/shape.h"

namespace tidemark {

/// How a convolution or a pool slides along one spatial axis.
struct WindowAxis {
    std::int64_t kernel = 1;
    std::int64_t stride = 1;
    std::int64_t dilation = 1;
    std::int64_t pad_before = 0;
    std::int64_t pad_after = 0;

    /// The distance from the first tap to the last, both included.
    std::int64_t reach() const { return dilation * (kernel - 1) + 1; }
    auto operator<=>(const WindowAxis&) const = default;
};

using Window = std::vector<WindowAxis>;

/// The [N, channels, ...] that comes of sliding the window over `input`.
/// Throws an InputError if the window does not fit.
Shape slide(const Window& window, const Shape& input, std::int64_t channels);

/// [outputs, inputs, kernel sizes...].
Shape filter_shape(const Window& window, std::int64_t outputs, std::int64_t inputs);

}  // namespace tidemark
