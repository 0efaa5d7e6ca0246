#pragma once

#include "engine/data/source.h"

namespace tidemark {

/// One channel's values, in a form that can be joined without losing precision.
struct Moments {
    double count = 0;
    double mean = 0;
    /// Of the distances from the mean.
    double squares = 0;
    /// A table's gaps, which will be filled with the mean.
    double gaps = 0;

    void include(const Moments& other);
};

/// By channel.
struct SampleMoments {
    std::vector<Moments> input;
    std::vector<Moments> target;

    void include(const Sample& sample);
    void include(const SampleMoments& other);
};

/// Gives each channel mean 0 and deviation 1.
Normalization standardizing(const std::vector<Moments>& channels);

/// From the `exact` values, if there are any.
void normalize(Tensor& values, std::span<const double> exact, const Normalization& by);

}  // namespace tidemark
