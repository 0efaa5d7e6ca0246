#pragma once

#include "engine/backends/cuda/kernels/geometry.h"

namespace tidemark::cuda {

struct Winner {
    Index row;
    float value;
};

/// The first of the largest in the window of an output element.
TIDEMARK_DEVICE inline Winner find_winner(In x, const Slide& slide, Index channels, Index element) {
    Winner best{-1, 0};
    slide.for_inputs(element / channels, [&](Index row, Index) {
        if (const float value = x[row * channels + element % channels];
            best.row < 0 || value > best.value) {
            best = {row, value};
        }
    });
    return best;
}

struct MaxPool {
    In x;
    Out y;
    Slide slide;
    Index channels;

    TIDEMARK_DEVICE void operator()(Index i) const {
        y[i] = find_winner(x, slide, channels, i).value;
    }
};

struct PoolWinners {
    In x;
    Pointer<Index> rows;
    Slide slide;
    Index channels;

    TIDEMARK_DEVICE void operator()(Index i) const {
        rows[i] = find_winner(x, slide, channels, i).row;
    }
};

/// What an average divides the sum of an output row's window by.
TIDEMARK_DEVICE inline float area_of(const Slide& slide, Index out_row, bool counts_padding) {
    Index area = counts_padding ? slide.window.positions() : 0;
    if (!counts_padding) {
        slide.for_inputs(out_row, [&](Index, Index) { ++area; });
    }
    return static_cast<float>(area);
}

/// Each input gathers from the windows that hold it, so no two threads write one place. With
/// `winners`, only from those that it has won; and else its share of each average.
struct PoolGrad {
    In dy;
    Integers winners;
    Out dx;
    Slide slide;
    Index channels;
    bool counts_padding;

    TIDEMARK_DEVICE void operator()(Index i) const {
        float sum = 0;
        slide.for_outputs(i / channels, [&](Index row, Index) {
            if (const Index from = row * channels + i % channels; winners.is_null()) {
                sum += dy[from] / area_of(slide, row, counts_padding);
            } else if (winners[from] == i / channels) {
                sum += dy[from];
            }
        });
        dx[i] = sum;
    }
};

struct AvgPool {
    In x;
    Out y;
    Slide slide;
    Index channels;
    bool counts_padding;

    TIDEMARK_DEVICE void operator()(Index i) const {
        float sum = 0;
        slide.for_inputs(i / channels,
                         [&](Index row, Index) { sum += x[row * channels + i % channels]; });
        y[i] = sum / area_of(slide, i / channels, counts_padding);
    }
};

struct Stretch {
    Box small;
    Box large;
    Triple scale;
    bool linear;

    /// The share that a large position takes of a small one. In whole numbers as far as can be, as
    /// a float cannot place a centre on a long axis.
    constexpr float share(int axis, Index to, Index from) const {
        const Index nearest = to / scale[axis];
        const Index off_centre = linear ? 2 * (to % scale[axis]) + 1 - scale[axis] : 0;
        const Index other =
            std::clamp(nearest + (off_centre < 0 ? -1 : 1), 0, small.size[axis] - 1);
        const float lean = static_cast<float>(std::max(off_centre, -off_centre)) /
                           static_cast<float>(2 * scale[axis]);
        return (from == nearest ? 1 - lean : 0) + (from == other ? lean : 0);
    }

    /// Calls `visit(position, share)` for the small positions that a large one reads or, going
    /// back, for the large ones that read a small one.
    template <class Visit>
    TIDEMARK_DEVICE void along(int axis, Index own, bool back, const Visit& visit) const {
        const Index margin = linear ? 1 : 0;
        const Index first = back ? (own - margin) * scale[axis] : own / scale[axis] - margin;
        const Index end = std::min(first + (2 * margin + 1) * (back ? scale[axis] : 1),
                                   back ? large.size[axis] : small.size[axis]);
        for (Index other = std::max(first, 0); other < end; ++other) {
            if (const float part = back ? share(axis, other, own) : share(axis, own, other);
                part != 0) {
                visit(other, part);
            }
        }
    }
};

/// From small to large or, as its gradient, back.
struct Upsample {
    In x;
    Out y;
    Stretch stretch;
    Index channels;
    bool back;

    TIDEMARK_DEVICE void operator()(Index i) const {
        const Point own = (back ? stretch.small : stretch.large).point(i / channels);
        const Box other = back ? stretch.large : stretch.small;
        float sum = 0;
        stretch.along(0, own.at[0], back, [&](Index d, float of_d) {
            stretch.along(1, own.at[1], back, [&](Index h, float of_h) {
                stretch.along(2, own.at[2], back, [&](Index w, float of_w) {
                    sum += of_d * of_h * of_w *
                           x[other.row(own.sample, {d, h, w}) * channels + i % channels];
                });
            });
        });
        y[i] = sum;
    }
};

}  // namespace tidemark::cuda
