#include "engine/compiler/memory/placement.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "engine/compiler/memory/occupancy.h"

namespace tidemark {
namespace {

struct Layout {
    std::vector<Bytes> offsets;
    Bytes size = 0;
};

/// Each in turn as low as it goes.
Layout place_in_order(std::span<const Interval> intervals, const std::vector<std::size_t>& order) {
    Layout layout{std::vector<Bytes>(intervals.size())};
    Occupancy occupancy(intervals);
    for (const std::size_t index : order) {
        layout.offsets[index] = occupancy.take_lowest_gap(intervals[index]);
        layout.size = std::max(layout.size, layout.offsets[index] + intervals[index].size);
    }
    return layout;
}

/// A small buffer that went first would only cut up the space for these.
bool is_large(const Interval& interval, Bytes ideal) {
    return interval.size > ideal / 500;
}

bool is_tight(const Layout& layout, Bytes ideal) {
    return layout.size <= ideal + ideal / 100;
}

/// In the order of a key, the highest first. While gaps remain, the large buffers that stick out
/// above the ideal size go to the front, and it is tried again.
template <class Key>
Layout place_by(std::span<const Interval> intervals, Bytes ideal, const Key& key) {
    constexpr int max_retries = 6;
    std::vector<std::size_t> order(intervals.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater<>{},
                             [&](std::size_t index) { return key(intervals[index]); });
    Layout last = place_in_order(intervals, order);
    Layout best = last;
    for (int retry = 0; retry < max_retries && !is_tight(best, ideal); ++retry) {
        std::ranges::stable_partition(order, [&](std::size_t index) {
            return is_large(intervals[index], ideal) &&
                   last.offsets[index] + intervals[index].size > ideal;
        });
        last = place_in_order(intervals, order);
        if (last.size < best.size) {
            best = last;
        }
    }
    return best;
}

}  // namespace

std::vector<Bytes> live_bytes(std::span<const Interval> intervals, std::size_t moments) {
    std::vector<Bytes> live(moments + 1);
    for (const Interval& interval : intervals) {
        live.resize(std::max(live.size(), interval.last + 2));
        live[interval.first] += interval.size;
        live[interval.last + 1] -= interval.size;
    }
    std::partial_sum(live.begin(), live.end(), live.begin());
    return live;
}

// Largest first, so that small buffers fill the gaps that large ones leave. Of equal sizes the
// longer-lived goes first, which stacks stored activations as they nest in time. Where that leaves
// gaps, the large ones go in the order of their births instead.
std::vector<Bytes> place(std::span<const Interval> intervals) {
    const Bytes ideal = std::ranges::max(live_bytes(intervals));
    Layout best = place_by(intervals, ideal, [](const Interval& interval) {
        return std::pair(interval.size, interval.last - interval.first);
    });
    if (!is_tight(best, ideal)) {
        Layout other = place_by(intervals, ideal, [&](const Interval& interval) {
            return std::tuple(is_large(interval, ideal), -static_cast<std::int64_t>(interval.first),
                              interval.last);
        });
        if (other.size < best.size) {
            return std::move(other.offsets);
        }
    }
    return std::move(best.offsets);
}

}  // namespace tidemark
