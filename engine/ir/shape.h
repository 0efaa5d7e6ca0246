#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <vector>

#include "engine/support/bytes.h"

namespace tidemark {

/// Sizes in PyTorch's order. How a tensor lies in memory is each back end's own affair.
using Shape = std::vector<std::int64_t>;

constexpr std::size_t max_axes = 32;

/// Throws an InputError for more axes than that, or more than 2^38 elements, so that no sum of
/// sizes can overflow.
std::int64_t element_count(const Shape& shape);

/// "[32, 28, 28]".
std::string to_string(const Shape& shape);

Shape with_batch(std::int64_t batch, Shape sample);
Shape without_batch(const Shape& batched);

/// A shape read as [N, C, ...], with the spatial axes counted as one.
struct Extent {
    explicit Extent(const Shape& shape);

    /// How many values one channel has in the whole batch.
    std::int64_t rows() const { return batch * positions; }
    /// Whether channels-last is also PyTorch's order.
    bool lies_in_order() const { return channels == 1 || positions == 1; }

    std::int64_t batch = 1;
    std::int64_t channels = 1;
    std::int64_t positions = 1;
};

enum class DType { f32, bf16, i32, u8 };

constexpr Bytes size_of(DType dtype) {
    switch (dtype) {
    case DType::u8:
        return 1;
    case DType::bf16:
        return 2;
    case DType::f32:
    case DType::i32:
        break;
    }
    return 4;
}

constexpr bool is_floating(DType dtype) {
    return dtype == DType::f32 || dtype == DType::bf16;
}

struct TensorType {
    Shape shape;
    DType dtype = DType::f32;

    std::int64_t elements() const { return element_count(shape); }
    Bytes bytes() const { return elements() * size_of(dtype); }
    auto operator<=>(const TensorType&) const = default;
};

using Types = std::vector<TensorType>;

}  // namespace tidemark
