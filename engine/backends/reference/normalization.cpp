#include <cmath>

#include "engine/backends/reference/kernels.h"

namespace tidemark::reference {
namespace {

/// For each channel, the mean of `term(index, channel)` over its elements.
template <class Term>
std::vector<double> channel_means(const Tensor& x, const Term& term) {
    const Extent extent(x.shape());
    std::vector<double> means(extent.channels);
    for (std::size_t index = 0; index < x.floats().size(); ++index) {
        const std::size_t c = channel_of(index, extent);
        means[c] += term(index, c) / static_cast<double>(extent.rows());
    }
    return means;
}

void normalize(Call& call, std::span<const float> mean, std::span<const float> variance,
               double eps) {
    const Extent extent(call.in[0].shape());
    for (std::size_t index = 0; index < call.output().size(); ++index) {
        const std::size_t c = channel_of(index, extent);
        const double standard = (call.input(0)[index] - mean[c]) / std::sqrt(variance[c] + eps);
        call.output()[index] = static_cast<float>(standard * call.input(1)[c] + call.input(2)[c]);
    }
}

}  // namespace

void compute(const ops::BatchNorm& op, Call& call) {
    const auto x = call.input(0);
    const auto mean = channel_means(call.in[0], [&](auto i, auto) { return double{x[i]}; });
    store(mean, call.output(1));
    store(channel_means(call.in[0], [&](auto i, auto c) { return std::pow(x[i] - mean[c], 2); }),
          call.output(2));
    normalize(call, call.output(1), call.output(2), op.eps);
}

void compute(const ops::Normalize& op, Call& call) {
    normalize(call, call.input(3), call.input(4), op.eps);
}

void compute(const ops::BatchNormGrad& op, Call& call) {
    const Extent extent(call.in[0].shape());
    const auto dy = call.input(0);
    const auto deviation = [&](auto c) { return std::sqrt(double{call.input(4)[c]} + op.eps); };
    const auto standard = [&](auto i, auto c) {
        return (call.input(1)[i] - call.input(3)[c]) / deviation(c);
    };
    const auto along =
        channel_means(call.in[0], [&](auto i, auto c) { return dy[i] * standard(i, c); });
    const auto level = channel_means(call.in[0], [&](auto i, auto) { return double{dy[i]}; });
    for (std::size_t i = 0; i < dy.size(); ++i) {
        const std::size_t c = channel_of(i, extent);
        const double centred = dy[i] - level[c] - standard(i, c) * along[c];
        call.output(0)[i] = static_cast<float>(centred * call.input(2)[c] / deviation(c));
        call.output(1)[c] = static_cast<float>(along[c] * static_cast<double>(extent.rows()));
        call.output(2)[c] = static_cast<float>(level[c] * static_cast<double>(extent.rows()));
    }
}

void compute(const ops::MovingAverage& op, Call& call) {
    const auto running = call.input(0);
    for (std::size_t c = 0; c < running.size(); ++c) {
        const double observed = double{op.factor} * call.input(1)[c];
        running[c] = static_cast<float>((1.0 - op.momentum) * running[c] + op.momentum * observed);
    }
}

}  // namespace tidemark::reference
