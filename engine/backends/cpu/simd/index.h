#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

// This folder holds single-threaded pieces of kernels, in the widest vectors that the processor
// has. They allocate nothing, and keep within their operands unless they say otherwise.

namespace tidemark::cpu {

using Index = std::int64_t;

constexpr Index divide_up(Index dividend, Index divisor) {
    return (dividend + divisor - 1) / divisor;
}

/// Floats in the widest vector of any processor, and in a cache line.
constexpr Index max_lanes = 16;

/// A distance between rows that keeps them on cache lines, and out of each other's cache sets.
constexpr Index padded_stride(Index columns) {
    const Index lines = divide_up(columns, max_lanes);
    return (lines % 4 == 0 ? lines + 1 : lines) * max_lanes;
}

/// Memory that is needed soon. A kernel that is busy with arithmetic fetches it meanwhile, if it
/// can.
using PrefetchRange = std::span<const std::byte>;

}  // namespace tidemark::cpu
