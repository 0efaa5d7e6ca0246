#include "engine/compiler/memory/occupancy.h"

#include <algorithm>
#include <bit>

namespace tidemark {

Occupancy::Occupancy(std::span<const Interval> intervals) {
    std::size_t last = 0;
    for (const Interval& interval : intervals) {
        last = std::max(last, interval.last);
    }
    tree_.resize(2 * std::bit_ceil(last + 1));
}

Bytes Occupancy::take_lowest_gap(const Interval& interval) {
    std::vector<const Ranges*> rivals;
    std::vector<Ranges*> own;
    const std::size_t leaves = tree_.size() / 2;
    for (std::size_t node = leaves + interval.first; node > 0; node /= 2) {
        rivals.push_back(&tree_[node].lasting);
        own.push_back(&tree_[node].beginning);
    }
    const auto cover = [&](std::size_t node) {
        rivals.push_back(&tree_[node].beginning);
        own.push_back(&tree_[node].lasting);
    };
    for (std::size_t begin = leaves + interval.first, end = leaves + interval.last + 1; begin < end;
         begin /= 2, end /= 2) {
        if (begin % 2 == 1) {
            cover(begin++);
        }
        if (end % 2 == 1) {
            cover(--end);
        }
    }

    Bytes offset = 0;
    for (Bytes tried = -1; tried != offset;) {
        tried = offset;
        for (const Ranges* taken : rivals) {
            offset = taken->first_gap(offset, interval.size);
        }
    }
    for (Ranges* ranges : own) {
        ranges->add(offset, offset + interval.size);
    }
    return offset;
}

void Occupancy::Ranges::add(Bytes begin, Bytes end) {
    const auto first = std::ranges::lower_bound(ranges_, begin, {}, &Range::end);
    const auto after = std::ranges::upper_bound(first, ranges_.end(), end, {}, &Range::begin);
    if (first == after) {
        ranges_.insert(first, {begin, end});
        return;
    }
    *first = {std::min(begin, first->begin), std::max(end, std::prev(after)->end)};
    ranges_.erase(std::next(first), after);
}

Bytes Occupancy::Ranges::first_gap(Bytes from, Bytes size) const {
    for (auto next = std::ranges::upper_bound(ranges_, from, {}, &Range::end);
         next != ranges_.end() && next->begin < from + size; ++next) {
        from = next->end;
    }
    return from;
}

}  // namespace tidemark
