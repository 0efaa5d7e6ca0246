#include "engine/ir/shape.h"

#include <algorithm>

#include "engine/support/error.h"
#include "engine/support/text.h"

namespace tidemark {

std::int64_t element_count(const Shape& shape) {
    constexpr std::int64_t max_elements = std::int64_t{1} << 38U;
    if (shape.size() > max_axes) {
        reject("a tensor of {} axes is over the limit of {}", shape.size(), max_axes);
    }
    std::int64_t count = 1;
    for (const std::int64_t size : shape) {
        if (size < 0) {
            reject("the shape {} has a negative size", to_string(shape));
        }
        if (__builtin_mul_overflow(count, size, &count) || std::max(count, size) > max_elements) {
            reject("a tensor of shape {} is over the limit of 1 TiB", to_string(shape));
        }
    }
    return count;
}

std::string to_string(const Shape& shape) {
    return fmt::format("[{}]", joined(shape, ", ", [](auto size) { return std::to_string(size); }));
}

Shape with_batch(std::int64_t batch, Shape sample) {
    sample.insert(sample.begin(), batch);
    return sample;
}

Shape without_batch(const Shape& batched) {
    return batched.empty() ? Shape{} : Shape(batched.begin() + 1, batched.end());
}

Extent::Extent(const Shape& shape)
    : batch(shape.empty() ? 1 : shape[0]), channels(shape.size() < 2 ? 1 : shape[1]) {
    for (std::size_t axis = 2; axis < shape.size(); ++axis) {
        positions *= shape[axis];
    }
}

}  // namespace tidemark
