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

}  // namespace

void compute(const ops::Moments& /*op*/, Call& call) {
    const auto x = call.input(0);
    const auto mean = channel_means(call.in[0], [&](auto i, auto) { return double{x[i]}; });
    store(mean, call.output(0));
    store(channel_means(call.in[0], [&](auto i, auto c) { return std::pow(x[i] - mean[c], 2); }),
          call.output(1));
}

void compute(const ops::Normalize& op, Call& call) {
    const Extent extent(call.in[0].shape());
    for (std::size_t index = 0; index < call.output().size(); ++index) {
        const std::size_t c = channel_of(index, extent);
        const double standard = (call.input(0)[index] - call.input(3)[c]) /
                                std::sqrt(call.input(4)[c] + double{op.eps});
        call.output()[index] = static_cast<float>(standard * call.input(1)[c] + call.input(2)[c]);
    }
}

void compute(const ops::BatchNormWeightGrad& op, Call& call) {
    const auto rows = static_cast<double>(Extent(call.in[0].shape()).rows());
    const auto dshift = [&](auto i, auto) { return rows * call.input(0)[i]; };
    const auto dscale = [&](auto i, auto c) {
        return dshift(i, c) * (double{call.input(1)[i]} - call.input(2)[c]) /
               std::sqrt(double{call.input(3)[c]} + op.eps);
    };
    store(channel_means(call.in[0], dscale), call.output(0));
    store(channel_means(call.in[0], dshift), call.output(1));
}

void compute(const ops::BatchNormGrad& op, Call& call) {
    const Extent extent(call.in[0].shape());
    for (std::size_t i = 0; i < call.output().size(); ++i) {
        const std::size_t c = channel_of(i, extent);
        const double deviation = std::sqrt(double{call.input(4)[c]} + op.eps);
        const double standard = (call.input(1)[i] - call.input(3)[c]) / deviation;
        const double through_moments =
            (standard * call.input(5)[c] + call.input(6)[c]) / static_cast<double>(extent.rows());
        call.output()[i] =
            static_cast<float>((call.input(0)[i] - through_moments) * call.input(2)[c] / deviation);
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
