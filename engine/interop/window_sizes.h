#pragma once

#include <algorithm>

#include "engine/ir/window.h"

namespace tidemark::interop {

/// One field of each axis: `sizes_of(window, &WindowAxis::stride)`.
inline Shape sizes_of(const Window& window, std::int64_t WindowAxis::* field) {
    Shape sizes(window.size());
    std::ranges::transform(window, sizes.begin(), field);
    return sizes;
}

inline bool are_all(const Shape& sizes, std::int64_t value) {
    return std::ranges::count(sizes, value) == std::ssize(sizes);
}

/// How long an axis is after a transposed convolution, before any output padding.
inline std::int64_t spread_size(const WindowAxis& axis, std::int64_t size) {
    return (size - 1) * axis.stride + axis.reach() - axis.pad_before - axis.pad_after;
}

}  // namespace tidemark::interop
