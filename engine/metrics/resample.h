#pragma once

#include <vector>

#include "engine/support/random.h"

namespace tidemark {

/// The number of a sample's group, from 0. Groups are resampled whole.
using GroupNumber = std::uint32_t;

/// How often each group counts: once, or as often as a resample has drawn it.
class GroupWeights {
public:
    GroupWeights() = default;
    /// A resample. Many groups are not drawn one by one into a table: each is taken a
    /// Poisson-distributed number of times, by its hash, which comes to the same.
    GroupWeights(std::int64_t groups, Random& random);

    std::int32_t operator[](GroupNumber group) const {
        if (!drawn_.empty()) {
            return drawn_[group];
        }
        return salt_ == 0 ? 1 : poisson(scrambled(salt_ + group * golden_gamma));
    }

private:
    /// With a mean of 1.
    static std::int32_t poisson(std::uint64_t bits);

    std::vector<std::int32_t> drawn_;
    std::uint64_t salt_ = 0;
};

}  // namespace tidemark
