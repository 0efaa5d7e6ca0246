#include "engine/backends/cpu/simd/depthwise.h"

#include <numeric>
#include <span>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/backends/cpu/simd/depthwise.cpp"
#include <hwy/foreach_target.h>

#include "engine/backends/cpu/simd/vectors.h"

HWY_BEFORE_NAMESPACE();
namespace tidemark::cpu::HWY_NAMESPACE {
namespace {

/// Outputs that are done together. With seven taps and an input they fill sixteen registers.
constexpr Index run = 8;

/// A run of outputs. It may begin with some that the run before has done.
struct Run {
    Index first = 0;
    Index done = 0;
    Index end = 0;
};

/// A whole run whose taps are neighbours, with that many inputs of padding at either end.
template <Index Taps, Index Step, Index Before, Index After>
struct FixedWindow {
    static constexpr Index inputs = (run - 1) * Step + Taps;

    /// Calls `meet(x, tap, output)` for each input, with each tap and output that it joins.
    template <class Load, class Meet>
    static HWY_INLINE void slide(const Load& load, Index at, Index stride, const Meet& meet) {
        at += Before * stride;
        TIDEMARK_UNROLL
        for (Index input = Before; input < inputs - After; ++input, at = opaque(at + stride)) {
            const Vector x = load(at);
            TIDEMARK_UNROLL
            for (Index tap = 0; tap < Taps; ++tap) {
                if (input >= tap && (input - tap) % Step == 0 && (input - tap) / Step < run) {
                    meet(x, tap, (input - tap) / Step);
                }
            }
        }
    }

    template <class Load>
    static HWY_INLINE void convolve(const DepthwiseLine& task, const Run& part, const Load& load,
                                    const float* filter, Vectors<run>& sums) {
        Vectors<Taps> weights;
        TIDEMARK_UNROLL
        for (Vector& weight : weights) {
            weight = Whole::load(filter);
            filter = opaque(filter + task.filter_stride);
        }
        slide(load, (task.axis.source_first + part.first * Step) * task.channels, task.channels,
              [&](Vector x, Index tap, Index output)
                  HWY_ATTR { sums[output] = hn::MulAdd(x, weights[tap], sums[output]); });
    }

    template <class Load>
    static HWY_INLINE void correlate(const DepthwiseLine& task, const Run& part, const Load& load,
                                     float* filter, const Vectors<run>& dy) {
        Vectors<Taps> sums;
        TIDEMARK_UNROLL
        for (Vector& sum : sums) {
            sum = all(0);
        }
        slide(load, (task.axis.source_first + part.first * Step) * task.channels, task.channels,
              [&](Vector x, Index tap, Index output)
                  HWY_ATTR { sums[tap] = hn::MulAdd(x, dy[output], sums[tap]); });
        TIDEMARK_UNROLL
        for (const Vector& sum : sums) {
            Whole::store(Whole::load(filter) + sum, filter);
            filter = opaque(filter + task.filter_stride);
        }
    }
};

/// Any run of any window, a tap at a time.
struct AnyWindow {
    /// Calls `meet(x, output)` for each output at which the tap is not on padding.
    template <class Load, class Meet>
    static HWY_INLINE void slide(const DepthwiseLine& task, const Run& part, const Load& load,
                                 Index tap, const Meet& meet) {
        const Index step = task.axis.source_step * task.channels;
        Index at = task.axis.source_at(part.first, tap) * task.channels;
        const auto end = static_cast<std::uint64_t>(std::max<Index>(
            std::min(at + part.end * step, task.axis.source_size * task.channels), 0));
        TIDEMARK_UNROLL
        for (Index output = 0; output < run; ++output, at = opaque(at + step)) {
            if (HWY_LIKELY(static_cast<std::uint64_t>(at) < end)) {
                meet(load(at), output);
            }
        }
    }

    template <class Load>
    static HWY_INLINE void convolve(const DepthwiseLine& task, const Run& part, const Load& load,
                                    const float* filter, Vectors<run>& sums) {
        for (Index tap = 0; tap < task.axis.taps; ++tap, filter += task.filter_stride) {
            slide(task, part, load, tap,
                  [&, weight = Whole::load(filter)](Vector x, Index output)
                      HWY_ATTR { sums[output] = hn::MulAdd(x, weight, sums[output]); });
        }
    }

    template <class Load>
    static HWY_INLINE void correlate(const DepthwiseLine& task, const Run& part, const Load& load,
                                     float* filter, const Vectors<run>& dy) {
        for (Index tap = 0; tap < task.axis.taps; ++tap, filter += task.filter_stride) {
            Vectors<2> sums{all(0), all(0)};
            slide(task, part, load, tap, [&](Vector x, Index output) HWY_ATTR {
                sums[output % 2] = hn::MulAdd(x, dy[output], sums[output % 2]);
            });
            Whole::store(Whole::load(filter) + sums[0] + sums[1], filter);
        }
    }
};

/// A run, in the vector of channels from `channel` on.
template <bool Correlates, class Window, class Access>
HWY_INLINE void do_tile(const DepthwiseLine& task, const Run& part, Index channel, Access access,
                        CachePrefetcher& fetcher) {
    // Calls `visit(output, its place)` for those that are this run's to do.
    const auto for_each_output = [&](const auto& visit) HWY_ATTR {
        Index at = part.first * task.y_stride + channel;
        TIDEMARK_UNROLL
        for (Index output = 0; output < run; ++output, at = opaque(at + task.y_stride)) {
            fetcher.step();
            if (HWY_LIKELY(output >= part.done && output < part.end)) {
                visit(output, at);
            }
        }
    };
    Vectors<run> y;
    const Vector start = task.bias == nullptr ? all(0) : access.load(task.bias + channel);
    TIDEMARK_UNROLL
    for (Vector& value : y) {
        value = start;
    }
    if constexpr (Correlates) {
        for_each_output([&](Index output, Index at)
                            HWY_ATTR { y[output] = access.load(task.y + at); });
    }
    for (const TapLine& line : std::span(task.taps, task.tap_lines)) {
        const auto load = [&, from = line.source + channel](Index at)
                              HWY_ATTR { return access.load(from + at); };
        if constexpr (Correlates) {
            Window::correlate(task, part, load, line.filter + channel, y);
        } else {
            Window::convolve(task, part, load, line.filter + channel, y);
        }
    }
    if constexpr (!Correlates) {
        for_each_output([&](Index output, Index at) HWY_ATTR {
            access.store(
                task.addend == nullptr ? y[output] : y[output] + access.load(task.addend + at),
                task.y + at);
        });
    }
}

template <bool Correlates, class Window>
HWY_NOINLINE HWY_FLATTEN void do_run(const DepthwiseLine& given, const Run part,
                                     CachePrefetcher& outer) {
    const DepthwiseLine task = given;
    CachePrefetcher fetcher = outer;
    for_each_vector(task.channels, [&](auto access, Index c) HWY_ATTR {
        do_tile<Correlates, Window>(task, part, c, access, fetcher);
    });
    outer = fetcher;
}

/// False unless the window has that shape, and half of it or none is on padding at either end.
template <bool Correlates, Index Taps, Index Step>
bool try_fixed(const DepthwiseLine& task, const Run& part, CachePrefetcher& fetcher) {
    constexpr Index half = Taps / 2;
    const WalkAxis& axis = task.axis;
    const Index before = std::max<Index>(-axis.source_at(part.first, 0), 0);
    const Index after =
        std::max<Index>(axis.source_at(part.first + run - 1, Taps - 1) + 1 - axis.source_size, 0);
    if (axis.taps != Taps || axis.source_step != Step || axis.tap_spacing != 1 || part.end < run ||
        (before != 0 && before != half) || (after != 0 && after != half)) {
        return false;
    }
    constexpr std::array variants{do_run<Correlates, FixedWindow<Taps, Step, 0, 0>>,
                                  do_run<Correlates, FixedWindow<Taps, Step, 0, half>>,
                                  do_run<Correlates, FixedWindow<Taps, Step, half, 0>>,
                                  do_run<Correlates, FixedWindow<Taps, Step, half, half>>};
    variants[(before > 0 ? 2 : 0) + (after > 0 ? 1 : 0)](task, part, fetcher);
    return true;
}

template <bool Correlates>
void do_line(const DepthwiseLine& task) {
    CachePrefetcher fetcher(
        task.ahead, divide_up(task.axis.outputs, run) * run * divide_up(task.channels, lanes),
        task.taps);
    for (Index next = 0; next < task.axis.outputs; next += run) {
        const Index first = std::max<Index>(std::min(next, task.axis.outputs - run), 0);
        const Run part{first, next - first, std::min(run, task.axis.outputs)};
        // Narrow vectors are too rare to be worth the time that these take to compile.
        if constexpr (lanes >= 8 || HWY_ARCH_ARM_A64 != 0) {
            if (try_fixed<Correlates, 3, 1>(task, part, fetcher) ||
                try_fixed<Correlates, 5, 1>(task, part, fetcher) ||
                try_fixed<Correlates, 7, 1>(task, part, fetcher) ||
                try_fixed<Correlates, 3, 2>(task, part, fetcher)) {
                continue;
            }
        }
        do_run<Correlates, AnyWindow>(task, part, fetcher);
    }
}

void convolve_depthwise_in_vectors(const DepthwiseLine& task) {
    do_line<false>(task);
}

HWY_FLATTEN void spread_channels_in_vectors(const ChannelRepeat& given) {
    const ChannelRepeat task = given;
    const Index width = task.channels * task.multiplier;
    for_each_vector(width, [&](auto access, Index c) HWY_ATTR {
        const Index first = c / task.multiplier;
        const Part source{std::min(lanes, task.channels - first)};
        const Vector places = hn::Iota(Tag(), static_cast<float>(c % task.multiplier) + 0.5f) /
                              all(static_cast<float>(task.multiplier));
        const auto pattern = hn::IndicesFromVec(Tag(), hn::ConvertTo(IntegerTag(), places));
        for (Index position = 0; position < task.positions; ++position) {
            access.store(hn::TableLookupLanes(
                             source.load(task.from + position * task.channels + first), pattern),
                         task.to + position * width + c);
        }
    });
}

HWY_FLATTEN void fold_channels_in_vectors(const ChannelGroupSum& given) {
    const ChannelGroupSum task = given;
    Index c = 0;
#if HWY_TARGET != HWY_SCALAR
    const auto pairs = [](Vector low, Vector high) HWY_ATTR {
        return hn::ConcatEven(Tag(), high, low) + hn::ConcatOdd(Tag(), high, low);
    };
    for (; (task.multiplier == 2 || task.multiplier == 4) && c + lanes <= task.channels;
         c += lanes) {
        const auto part = [&](Index number) HWY_ATTR {
            return Whole::load(task.from + c * task.multiplier + number * lanes);
        };
        const Vector low = pairs(part(0), part(1));
        const Vector sum = task.multiplier == 2 ? low : pairs(low, pairs(part(2), part(3)));
        Whole::store(task.addend == nullptr ? sum : sum + Whole::load(task.addend + c),
                     task.to + c);
    }
#endif
    for (; c < task.channels; ++c) {
        const float* from = task.from + c * task.multiplier;
        float sum = task.addend == nullptr ? 0 : task.addend[c];
        if (task.multiplier < lanes) {
            sum = std::accumulate(from, from + task.multiplier, sum);
        } else {
            Vector sums = all(0);
            for_each_vector(task.multiplier, [&](auto access, Index at) HWY_ATTR {
                sums = sums + access.load(from + at);
            });
            sum += hn::GetLane(hn::SumOfLanes(Tag(), sums));
        }
        task.to[c] = sum;
    }
}

void correlate_depthwise_in_vectors(const DepthwiseLine& task) {
    do_line<true>(task);
}

}  // namespace
}  // namespace tidemark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tidemark::cpu {

TIDEMARK_DISPATCH(convolve_depthwise, DepthwiseLine)
TIDEMARK_DISPATCH(correlate_depthwise, DepthwiseLine)
TIDEMARK_DISPATCH(spread_channels, ChannelRepeat)
TIDEMARK_DISPATCH(fold_channels, ChannelGroupSum)

}  // namespace tidemark::cpu
#endif
