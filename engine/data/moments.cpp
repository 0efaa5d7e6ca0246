#include "engine/data/moments.h"

#include <algorithm>
#include <cmath>

#include "engine/data/transforms/fitting.h"

namespace tidemark {

namespace {

template <class Number>
Moments moments_of(std::span<const Number> values) {
    // Sums are taken about a value from the data, so that a large mean does not swamp the variance.
    const double origin = values.front();
    if (std::isnan(origin)) {
        return {.gaps = 1};
    }
    double sum = 0;
    double square = 0;
    for (const Number value : values) {
        sum += value - origin;
        square += (value - origin) * (value - origin);
    }
    const auto size = static_cast<double>(values.size());
    return {size, origin + sum / size, square - sum * sum / size};
}

void include_values(std::vector<Moments>& channels, std::size_t count, const Tensor& values,
                    std::span<const double> exact) {
    channels.resize(values.floats().empty() ? 0 : count);
    const std::size_t area = values.floats().size() / count;
    for (std::size_t channel = 0; channel < channels.size(); ++channel) {
        channels[channel].include(exact.empty()
                                      ? moments_of(values.floats().subspan(channel * area, area))
                                      : moments_of(exact.subspan(channel * area, area)));
    }
}

/// A value for each position, with no axis before them, is one quantity.
std::size_t target_channels(const Sample& sample) {
    const Shape& target = sample.target.shape();
    const bool has_channels = target.size() == sample.input.shape().size() ||
                              (target.size() == 1 && !has_dense_target(sample));
    return has_channels ? target.front() : 1;
}

template <class Number>
void normalize_from(std::span<const Number> from, std::span<float> to, const Normalization& by) {
    const std::size_t area = to.size() / by.mean.size();
    for (std::size_t channel = 0; channel < by.mean.size(); ++channel) {
        const double mean = by.mean[channel];
        const double scale = 1 / by.deviation.at(channel);
        std::ranges::transform(
            from.subspan(channel * area, area), &to[channel * area],
            [=](Number value) { return static_cast<float>((value - mean) * scale); });
    }
}

}  // namespace

// Chan, Golub and LeVeque's pairwise update.
void Moments::include(const Moments& other) {
    gaps += other.gaps;
    if (other.count > 0) {
        const double step = other.mean - mean;
        const double share = other.count / (count + other.count);
        squares += other.squares + step * step * count * share;
        mean += step * share;
        count += other.count;
    }
}

void SampleMoments::include(const Sample& sample) {
    include_values(input, sample.input.shape().front(), sample.input, sample.exact_input);
    include_values(target, target_channels(sample), sample.target, sample.exact_target);
}

void SampleMoments::include(const SampleMoments& other) {
    for (const auto member : {&SampleMoments::input, &SampleMoments::target}) {
        (this->*member).resize((other.*member).size());
        for (std::size_t channel = 0; channel < (other.*member).size(); ++channel) {
            (this->*member)[channel].include((other.*member)[channel]);
        }
    }
}

Normalization standardizing(const std::vector<Moments>& channels) {
    Normalization found;
    for (const Moments& channel : channels) {
        const double deviation = std::sqrt(channel.squares / (channel.count + channel.gaps));
        // A channel whose values differ only by rounding is constant.
        const bool varies = std::isnormal(static_cast<float>(deviation)) &&
                            deviation > 1e-14 * std::abs(channel.mean);
        found.mean.push_back(channel.mean);
        found.deviation.push_back(varies ? deviation : 1);
    }
    return found;
}

void normalize(Tensor& values, std::span<const double> exact, const Normalization& by) {
    if (by.mean.empty() || values.floats().empty()) {
        return;
    }
    if (exact.empty()) {
        normalize_from<float>(values.floats(), values.floats(), by);
    } else {
        normalize_from(exact, values.floats(), by);
    }
}

}  // namespace tidemark
