#include "engine/backends/reference/kernels.h"
#include "engine/backends/reference/taps.h"

namespace tidemark::reference {
namespace {

/// Calls `visit(x, w, y)` with the places of each product x * w and of the output that it joins.
/// A convolution and its two gradients are three ways of summing over these.
template <class Visit>
void for_each_product(const ops::Conv& conv, const Shape& x_shape, const Shape& w_shape,
                      const Visit& visit) {
    const Extent x(x_shape);
    const Extent w(w_shape);
    const Extent y(slide(conv.window, x_shape, w_shape[0]));
    const std::vector<Tap> taps = taps_of(conv.window, x_shape);
    for (std::int64_t n = 0; n < x.batch; ++n) {
        for (std::int64_t out = 0; out < y.channels; ++out) {
            const std::int64_t group = out / (y.channels / conv.groups);
            for (std::int64_t in = 0; in < w.channels; ++in) {
                for (const Tap& tap : taps) {
                    visit((n * x.channels + group * w.channels + in) * x.positions + tap.input,
                          (out * w.channels + in) * w.positions + tap.kernel,
                          (n * y.channels + out) * y.positions + tap.output);
                }
            }
        }
    }
}

/// Sums for the output that start from the bias, if there is one.
std::vector<double> start_from_bias(Call& call) {
    std::vector<double> sums(call.output().size());
    const Extent extent(call.out[0].shape());
    for (std::size_t index = 0; call.in.size() == 3 && index < sums.size(); ++index) {
        sums[index] = call.input(2)[channel_of(index, extent)];
    }
    return sums;
}

}  // namespace

void compute(const ops::Conv& op, Call& call) {
    const auto x = call.input(0);
    const auto w = call.input(1);
    std::vector<double> y = start_from_bias(call);
    for_each_product(op, call.in[0].shape(), call.in[1].shape(),
                     [&](auto xi, auto wi, auto yi) { y[yi] += double{x[xi]} * w[wi]; });
    store(y, call.output());
}

void compute(const ops::ConvInputGrad& op, Call& call) {
    const auto dy = call.input(0);
    const auto w = call.input(1);
    std::vector<double> dx(call.output().size());
    for_each_product(op.conv, op.input_shape, call.in[1].shape(),
                     [&](auto xi, auto wi, auto yi) { dx[xi] += double{dy[yi]} * w[wi]; });
    store(dx, call.output());
}

void compute(const ops::ConvWeightGrad& op, Call& call) {
    const auto x = call.input(0);
    const auto dy = call.input(1);
    std::vector<double> dw(call.output().size());
    for_each_product(op.conv, call.in[0].shape(), call.out[0].shape(),
                     [&](auto xi, auto wi, auto yi) { dw[wi] += double{dy[yi]} * x[xi]; });
    store(dw, call.output());
}

void compute(const ops::MatMul& op, Call& call) {
    const Extent a(call.in[0].shape());
    const Extent b(call.in[1].shape());
    const Extent product(call.out[0].shape());
    const auto at = [](const Extent& x, std::int64_t row, std::int64_t column) {
        return (row / x.positions * x.channels + column) * x.positions + row % x.positions;
    };
    std::vector<double> y = start_from_bias(call);
    for (std::int64_t i = 0; i < product.rows(); ++i) {
        for (std::int64_t j = 0; j < product.channels; ++j) {
            for (std::int64_t k = 0; k < (op.transpose_a ? a.rows() : a.channels); ++k) {
                y[at(product, i, j)] +=
                    double{call.input(0)[op.transpose_a ? at(a, k, i) : at(a, i, k)]} *
                    call.input(1)[op.transpose_b ? at(b, j, k) : at(b, k, j)];
            }
        }
    }
    store(y, call.output());
}

void compute(const ops::ChannelSum& /*op*/, Call& call) {
    const Extent extent(call.in[0].shape());
    std::vector<double> sums(extent.channels);
    for (std::size_t index = 0; index < call.input(0).size(); ++index) {
        sums[channel_of(index, extent)] += call.input(0)[index];
    }
    store(sums, call.output());
}

}  // namespace tidemark::reference
