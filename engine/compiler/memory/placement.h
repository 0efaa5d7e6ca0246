#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "engine/support/bytes.h"

namespace tidemark {

/// Memory that is needed from one instruction to another, both included.
struct Interval {
    Bytes size = 0;
    std::size_t first = 0;
    std::size_t last = 0;
};

/// The sum of the sizes at each moment, for at least `moments` of them.
std::vector<Bytes> live_bytes(std::span<const Interval> intervals, std::size_t moments = 0);

/// An offset for each interval, such that no two that are live together overlap.
std::vector<Bytes> place(std::span<const Interval> intervals);

}  // namespace tidemark
