#pragma once

#include <span>
#include <vector>

#include "engine/compiler/memory/placement.h"

namespace tidemark {

/// Which addresses are taken at which moments. Two intervals meet if one begins during the other,
/// so it keeps a binary tree over the moments, with what begins in each node and what lasts through
/// it. A search then reads a few merged ranges instead of every interval placed so far.
class Occupancy {
public:
    /// Empty, and long enough for any of these.
    explicit Occupancy(std::span<const Interval> intervals);

    /// Returns the lowest offset at which the interval is clear of all before it.
    Bytes take_lowest_gap(const Interval& interval);

private:
    /// Sorted, and no two touch.
    class Ranges {
    public:
        void add(Bytes begin, Bytes end);
        Bytes first_gap(Bytes from, Bytes size) const;

    private:
        struct Range {
            Bytes begin = 0;
            Bytes end = 0;
        };
        std::vector<Range> ranges_;
    };

    struct Span {
        Ranges beginning;
        Ranges lasting;
    };

    /// Node n has the children 2n and 2n + 1, and the second half are single moments.
    std::vector<Span> tree_;
};

}  // namespace tidemark
