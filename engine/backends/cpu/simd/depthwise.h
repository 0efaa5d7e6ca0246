#pragma once

#include "engine/backends/cpu/simd/walk.h"

namespace tidemark::cpu {

/// A line of the source, and the filter's taps along it: a row of channels for each.
struct TapLine {
    const float* source = nullptr;
    float* filter = nullptr;
};

/// One line of a depthwise convolution without a multiplier.
struct DepthwiseLine {
    WalkAxis axis;
    Index channels = 0;
    const TapLine* taps = nullptr;
    Index tap_lines = 0;
    /// Between the rows of the filter, which have room for whole vectors.
    Index filter_stride = 0;
    /// The line's first output, and the distance to the next.
    float* y = nullptr;
    Index y_stride = 0;
    /// As in a Product.
    const float* bias = nullptr;
    const float* addend = nullptr;
    PrefetchRange ahead;
};

void convolve_depthwise(const DepthwiseLine& task);

/// Reads the output's gradient from `y`, and adds the line's share of the filter's to the filter.
void correlate_depthwise(const DepthwiseLine& task);

/// Repeats each channel of a line `multiplier` times.
struct ChannelRepeat {
    Index positions = 0;
    Index channels = 0;
    Index multiplier = 1;
    const float* from = nullptr;
    float* to = nullptr;
};

void spread_channels(const ChannelRepeat& task);

/// to[c] = the sum of `multiplier` neighbours of `from`, plus any addend[c].
struct ChannelGroupSum {
    Index channels = 0;
    Index multiplier = 1;
    const float* from = nullptr;
    const float* addend = nullptr;
    float* to = nullptr;
};

void fold_channels(const ChannelGroupSum& task);

}  // namespace tidemark::cpu
