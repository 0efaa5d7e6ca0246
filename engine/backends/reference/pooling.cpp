#include <algorithm>

#include "engine/backends/reference/kernels.h"
#include "engine/backends/reference/taps.h"

namespace tidemark::reference {
namespace {

/// Calls `visit(x, y)` with the places of each input and of an output whose window holds it.
template <class Visit>
void for_each_pair(const Window& window, const Shape& x_shape, const Visit& visit) {
    const Extent x(x_shape);
    const Extent y(slide(window, x_shape, x.channels));
    const std::vector<Tap> taps = taps_of(window, x_shape);
    for (std::int64_t plane = 0; plane < x.batch * x.channels; ++plane) {
        for (const Tap& tap : taps) {
            visit(plane * x.positions + tap.input, plane * y.positions + tap.output);
        }
    }
}

/// For each output, the place of the first of the largest inputs in its window.
std::vector<std::int64_t> winners(const Window& window, const Tensor& x) {
    std::vector<std::int64_t> best(element_count(slide(window, x.shape(), x.shape()[1])), -1);
    for_each_pair(window, x.shape(), [&](auto xi, auto yi) {
        if (best[yi] < 0 || x.floats()[xi] > x.floats()[best[yi]]) {
            best[yi] = xi;
        }
    });
    return best;
}

/// Calls `visit(x, y, weight)` for each input that an upsampled output takes a share of.
template <class Visit>
void for_each_share(const ops::Upsample& op, const Shape& x_shape, const Visit& visit) {
    const TensorType y = op.infer({{x_shape}}).front();
    for (std::int64_t yi = 0; yi < y.elements(); ++yi) {
        for (unsigned corner = 0; corner < 1U << op.scale.size(); ++corner) {
            Shape at = index_at(yi, y.shape);
            double weight = 1;
            for (std::size_t axis = 2; axis < at.size(); ++axis) {
                const double centre =
                    (static_cast<double>(at[axis]) + 0.5) / static_cast<double>(op.scale[axis - 2]);
                const double source = op.linear ? std::max(centre - 0.5, 0.0) : std::floor(centre);
                const double past = source - std::floor(source);
                const unsigned upper = corner >> (axis - 2) & 1U;
                at[axis] = std::min(static_cast<std::int64_t>(source) + upper, x_shape[axis] - 1);
                weight *= upper == 1 ? past : 1 - past;
            }
            visit(place_of(at, x_shape), yi, weight);
        }
    }
}

/// For each output, what its window's sum is divided by.
std::vector<double> areas_of(const ops::AvgPool& op, const Shape& x_shape) {
    std::vector<double> areas(element_count(slide(op.window, x_shape, x_shape[1])));
    if (op.counts_padding) {
        std::ranges::fill(areas, static_cast<double>(element_count(filter_shape(op.window, 1, 1))));
    } else {
        for_each_pair(op.window, x_shape, [&](auto /*xi*/, auto yi) { areas[yi] += 1; });
    }
    return areas;
}

}  // namespace

void compute(const ops::MaxPool& op, Call& call) {
    const auto best = winners(op.window, call.in[0]);
    for (std::size_t yi = 0; yi < best.size(); ++yi) {
        call.output()[yi] = call.input(0)[best[yi]];
    }
}

void compute(const ops::MaxPoolGrad& op, Call& call) {
    const auto best = winners(op.window, call.in[1]);
    for (std::size_t yi = 0; yi < best.size(); ++yi) {
        call.output()[best[yi]] += call.input(0)[yi];
    }
}

void compute(const ops::AvgPool& op, Call& call) {
    const std::vector<double> areas = areas_of(op, call.in[0].shape());
    std::vector<double> y(call.output().size());
    for_each_pair(op.window, call.in[0].shape(),
                  [&](auto xi, auto yi) { y[yi] += call.input(0)[xi] / areas[yi]; });
    store(y, call.output());
}

void compute(const ops::AvgPoolGrad& op, Call& call) {
    const std::vector<double> areas = areas_of(op.pool, op.input_shape);
    std::vector<double> dx(call.output().size());
    for_each_pair(op.pool.window, op.input_shape,
                  [&](auto xi, auto yi) { dx[xi] += call.input(0)[yi] / areas[yi]; });
    store(dx, call.output());
}

void compute(const ops::SpatialMean& /*op*/, Call& call) {
    const std::int64_t positions = Extent(call.in[0].shape()).positions;
    std::vector<double> y(call.output().size());
    for (std::size_t xi = 0; xi < call.input(0).size(); ++xi) {
        y[xi / positions] += call.input(0)[xi] / static_cast<double>(positions);
    }
    store(y, call.output());
}

void compute(const ops::SpatialMeanGrad& op, Call& call) {
    const std::int64_t positions = Extent(op.input_shape).positions;
    for (std::size_t xi = 0; xi < call.output().size(); ++xi) {
        call.output()[xi] = call.input(0)[xi / positions] / static_cast<float>(positions);
    }
}

void compute(const ops::Upsample& op, Call& call) {
    std::vector<double> y(call.output().size());
    for_each_share(op, call.in[0].shape(),
                   [&](auto xi, auto yi, double weight) { y[yi] += weight * call.input(0)[xi]; });
    store(y, call.output());
}

void compute(const ops::UpsampleGrad& op, Call& call) {
    std::vector<double> dx(call.output().size());
    for_each_share(op.upsample, op.input_shape,
                   [&](auto xi, auto yi, double weight) { dx[xi] += weight * call.input(0)[yi]; });
    store(dx, call.output());
}

}  // namespace tidemark::reference
