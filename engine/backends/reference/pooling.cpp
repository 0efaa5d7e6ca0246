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

double area_of(const Window& window) {
    return static_cast<double>(element_count(filter_shape(window, 1, 1)));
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
    const double area = area_of(op.window);
    std::vector<double> y(call.output().size());
    for_each_pair(op.window, call.in[0].shape(),
                  [&](auto xi, auto yi) { y[yi] += call.input(0)[xi] / area; });
    store(y, call.output());
}

void compute(const ops::AvgPoolGrad& op, Call& call) {
    const double area = area_of(op.window);
    std::vector<double> dx(call.output().size());
    for_each_pair(op.window, op.input_shape,
                  [&](auto xi, auto yi) { dx[xi] += call.input(0)[yi] / area; });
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

}  // namespace tidemark::reference
