#include "engine/compiler/placement.h"

#include <algorithm>
#include <numeric>

namespace tidemark {
namespace {

struct Placed {
    Bytes offset;
    Interval interval;
};

/// The lowest offset at which `wanted` is clear of all in `placed`, which is sorted by offset.
Bytes lowest_gap(const std::vector<Placed>& placed, const Interval& wanted) {
    Bytes offset = 0;
    for (const auto& [start, other] : placed) {
        if (start >= offset + wanted.size) {
            break;
        }
        if (other.first <= wanted.last && wanted.first <= other.last) {
            offset = std::max(offset, start + other.size);
        }
    }
    return offset;
}

}  // namespace

// Largest first, each as low as it goes, so that small buffers fill the gaps that large ones leave.
// Of equal sizes the longer-lived goes first, which stacks stored activations as they nest in time.
std::vector<Bytes> place(std::span<const Interval> intervals) {
    std::vector<std::size_t> order(intervals.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater<>{}, [&](std::size_t index) {
        const Interval& interval = intervals[index];
        return std::pair(interval.size, interval.last - interval.first);
    });

    std::vector<Bytes> offsets(intervals.size());
    std::vector<Placed> placed;
    for (const std::size_t index : order) {
        offsets[index] = lowest_gap(placed, intervals[index]);
        placed.insert(std::ranges::upper_bound(placed, offsets[index], {}, &Placed::offset),
                      {offsets[index], intervals[index]});
    }
    return offsets;
}

}  // namespace tidemark
