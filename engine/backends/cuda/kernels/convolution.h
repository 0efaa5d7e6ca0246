#pragma once

#include "engine/backends/cuda/kernels/geometry.h"

namespace tidemark::cuda {

/// Writes alpha * value + beta * what is there. With a beta of 0 it reads nothing.
struct AlphaBeta {
    Out y;
    float alpha;
    float beta;

    TIDEMARK_DEVICE void store(Index i, float value) const {
        y[i] = alpha * value + (beta == 0 ? 0 : beta * y[i]);
    }
};

/// Pads with zeros or crops: a position reads the one `offset` further on.
struct PadOrCrop {
    In x;
    AlphaBeta y;
    Box from;
    Box to;
    Triple offset;
    Index channels;

    TIDEMARK_DEVICE void operator()(Index i) const {
        const Point own = to.point(i / channels);
        const Triple at{own.at[0] + offset[0], own.at[1] + offset[1], own.at[2] + offset[2]};
        y.store(i, from.holds(at) ? x[from.row(own.sample, at) * channels + i % channels] : 0);
    }
};

// The rest is for the shapes that cuDNN has no algorithm for.

struct Filter {
    Slide slide;
    Index groups;
    /// Channels of one group.
    Index inputs;
    Index outputs;

    constexpr Index weight(Index out_channel, Index tap, Index input) const {
        return (out_channel * slide.window.positions() + tap) * inputs + input;
    }
};

struct DirectConv {
    In x;
    In weight;
    AlphaBeta y;
    Filter filter;

    TIDEMARK_DEVICE void operator()(Index i) const {
        const Index channel = i % (filter.groups * filter.outputs);
        float sum = 0;
        filter.slide.for_inputs(i / (filter.groups * filter.outputs), [&](Index row, Index tap) {
            const Index first = (row * filter.groups + channel / filter.outputs) * filter.inputs;
            for (Index input = 0; input < filter.inputs; ++input) {
                sum += x[first + input] * weight[filter.weight(channel, tap, input)];
            }
        });
        y.store(i, sum);
    }
};

struct DirectInputGrad {
    In dy;
    In weight;
    AlphaBeta dx;
    Filter filter;

    TIDEMARK_DEVICE void operator()(Index i) const {
        const Index first = i / filter.inputs % filter.groups * filter.outputs;
        float sum = 0;
        filter.slide.for_outputs(i / (filter.groups * filter.inputs), [&](Index row, Index tap) {
            for (Index channel = first; channel < first + filter.outputs; ++channel) {
                sum += dy[row * filter.groups * filter.outputs + channel] *
                       weight[filter.weight(channel, tap, i % filter.inputs)];
            }
        });
        dx.store(i, sum);
    }
};

struct DirectWeightGrad {
    using Sum = float;

    In x;
    In dy;
    AlphaBeta dweight;
    Filter filter;

    TIDEMARK_DEVICE Sum operator()(Index i, Index out_row) const {
        const Index taps = filter.slide.window.positions();
        const Index channel = i / filter.inputs / taps;
        const Index row = filter.slide.source(out_row, i / filter.inputs % taps);
        if (row < 0) {
            return 0;
        }
        return x[(row * filter.groups + channel / filter.outputs) * filter.inputs +
                 i % filter.inputs] *
               dy[out_row * filter.groups * filter.outputs + channel];
    }
    TIDEMARK_DEVICE void finish(Index i, Sum sum) const { dweight.store(i, sum); }
};

}  // namespace tidemark::cuda
