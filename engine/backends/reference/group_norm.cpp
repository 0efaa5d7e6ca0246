#include <cmath>

#include "engine/backends/reference/kernels.h"

namespace tidemark::reference {

namespace {

/// For each group of each sample, the mean of `term(place, group)` over its elements.
template <class Term>
std::vector<double> group_means(std::size_t elements, std::size_t groups, const Term& term) {
    const std::size_t size = elements / groups;
    std::vector<double> means(groups);
    for (std::size_t place = 0; place < elements; ++place) {
        means[place / size] += term(place, place / size) / static_cast<double>(size);
    }
    return means;
}

}  // namespace

void compute(const ops::GroupNorm& op, Call& call) {
    const auto x = call.input(0);
    const Extent extent(call.in[0].shape());
    const std::size_t groups = call.output(1).size();
    const auto mean = group_means(x.size(), groups, [&](auto i, auto) { return double{x[i]}; });
    const auto variance =
        group_means(x.size(), groups, [&](auto i, auto g) { return std::pow(x[i] - mean[g], 2); });
    for (std::size_t i = 0; i < x.size(); ++i) {
        const std::size_t g = i / (x.size() / groups);
        const std::size_t c = channel_of(i, extent);
        const double standard = (x[i] - mean[g]) / std::sqrt(variance[g] + op.eps);
        call.output()[i] = static_cast<float>(standard * call.input(1)[c] + call.input(2)[c]);
    }
    store(mean, call.output(1));
    store(variance, call.output(2));
}

void compute(const ops::GroupNormGrad& op, Call& call) {
    const auto dy = call.input(0);
    const Extent extent(call.in[0].shape());
    const std::size_t groups = call.input(3).size();
    const auto deviation = [&](auto g) { return std::sqrt(double{call.input(4)[g]} + op.eps); };
    const auto standard = [&](auto i, auto g) {
        return (call.input(1)[i] - call.input(3)[g]) / deviation(g);
    };
    const auto scaled = [&](auto i, auto) {
        return double{dy[i]} * call.input(2)[channel_of(i, extent)];
    };
    const auto level = group_means(dy.size(), groups, scaled);
    const auto along = group_means(dy.size(), groups,
                                   [&](auto i, auto g) { return scaled(i, g) * standard(i, g); });
    std::vector<double> dscale(extent.channels);
    std::vector<double> dshift(extent.channels);
    for (std::size_t i = 0; i < dy.size(); ++i) {
        const std::size_t g = i / (dy.size() / groups);
        call.output()[i] = static_cast<float>(
            (scaled(i, g) - level[g] - standard(i, g) * along[g]) / deviation(g));
        dscale[channel_of(i, extent)] += dy[i] * standard(i, g);
        dshift[channel_of(i, extent)] += dy[i];
    }
    store(dscale, call.output(1));
    store(dshift, call.output(2));
}

}  // namespace tidemark::reference
