#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/backends/cpu/simd/channels.h"
#include "engine/ir/shape.h"

namespace tidemark::cpu {

/// A tensor as the rows that simd/channels.h works on.
struct ChannelRows {
    /// No row is longer than that many positions.
    ChannelRows(const Shape& shape, Index max_positions) : x(shape) {
        const Index whole = max_lanes / std::gcd(x.channels, max_lanes);
        // In a narrow row each sum would wait for its own last store. In a wide one a part of a
        // vector matters little.
        const Index repeats =
            x.channels > 16 * max_lanes ? 1 : whole * divide_up(4 * max_lanes, whole * x.channels);
        width = x.channels * std::min(repeats, max_positions);
    }

    /// Writes row `number` of a table, from `of(channel)`.
    template <class Of>
    void spread(float* table, Index number, const Of& of) const {
        float* row = table + number * width;
        for (Index c = 0; c < x.channels; ++c) {
            row[c] = static_cast<float>(of(c));
        }
        for (Index c = x.channels; c < width; ++c) {
            row[c] = row[c - x.channels];
        }
    }

    /// Adds the repeats of each channel, in two rows of sums, to its first.
    void fold(double* sums) const {
        for (Index c = width - 1; c >= x.channels; --c) {
            sums[c - x.channels] += sums[c];
            sums[width + c - x.channels] += sums[width + c];
        }
    }

    Extent x;
    Index width = 0;
};

inline double inverse_deviation(double variance, float eps) {
    return 1 / std::sqrt(variance + eps);
}

}  // namespace tidemark::cpu
