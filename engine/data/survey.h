#pragma once

#include <algorithm>
#include <map>

#include "engine/data/source.h"
#include "engine/support/monitor.h"

namespace tidemark {

/// A file or row that cannot be used.
struct Unreadable {
    std::string name;
    /// "is a JPEG that is cut short".
    std::string cause;
};

struct ValueRange {
    float least = 0;
    float most = 0;

    void include(const ValueRange& other) {
        *this = {std::min(least, other.least), std::max(most, other.most)};
    }
};

/// One channel's values, in a form that can be joined without losing precision.
struct Moments {
    double count = 0;
    double mean = 0;
    /// Of the distances from the mean.
    double squares = 0;

    void include(std::span<const float> values);
    void include(const Moments& other);
};

/// What one reading of every sample of a split finds.
struct Survey {
    /// The indices of the samples that can be used.
    std::vector<std::int64_t> readable;
    std::vector<Unreadable> unreadable;
    /// For patches, the readable samples' sizes.
    std::vector<Shape> sizes;
    /// Of the first readable sample.
    Shape target;
    /// Both include 0.
    ValueRange inputs;
    ValueRange targets;
    /// How often each value occurs in targets that may be classes.
    std::map<float, std::int64_t> labels;
    std::vector<Moments> channels;

    Normalization normalization() const;
};

/// `read` gives a sample as the model will see it. The work is shared among threads, in a way that
/// changes no result.
Survey survey(const Samples& samples, const std::function<Sample(std::int64_t)>& read,
              Labelling labelling, Fit fit, const Monitor& monitor);

}  // namespace tidemark
