#pragma once

#include "engine/metrics/tally.h"
#include "engine/support/spooled_vector.h"

namespace tidemark {

/// For regression. As in scikit-learn, a figure is the mean of those of the channels.
class ValueTally final : public Tally {
public:
    /// More than this many are taken as one.
    static constexpr std::int64_t max_channels = 32;

    ValueTally(std::int64_t channels, Bytes share)
        : channels_(channels > max_channels ? 1 : channels), sums_(share) {}

    /// Channels first.
    void add(GroupNumber group, std::span<const double> predicted, std::span<const double> actual);

    Figures figures(const GroupWeights& weights, bool thorough) const override;
    std::int64_t cost() const override { return 2 * std::ssize(sums_); }
    void add_details(Report& report) const override;

private:
    struct Sums {
        GroupNumber group = 0;
        double count = 0;
        double absolute_error = 0;
        double squared_error = 0;
        /// Of the truth, less the channel's origin.
        double values = 0;
        double squares = 0;
    };

    std::vector<TargetFigures> by_channel(const GroupWeights& weights) const;

    std::size_t channels_;
    /// Each channel's first value, so that a large mean does not swamp its variance.
    std::vector<double> origins_;
    /// By sample, and then by channel.
    SpooledVector<Sums> sums_;
};

}  // namespace tidemark
