#include "engine/metrics/value_tally.h"

#include <cmath>
#include <limits>

#include "engine/support/statistics.h"

namespace tidemark {

void ValueTally::add(GroupNumber group, std::span<const double> predicted,
                     std::span<const double> actual) {
    const std::size_t size = actual.size() / channels_;
    for (std::size_t channel = 0; channel < channels_; ++channel) {
        if (origins_.size() == channel) {
            origins_.push_back(actual[channel * size]);
        }
        Sums sums{group, static_cast<double>(size)};
        for (std::size_t place = channel * size; place < (channel + 1) * size; ++place) {
            const double error = predicted[place] - actual[place];
            const double value = actual[place] - origins_[channel];
            sums.absolute_error += std::abs(error);
            sums.squared_error += error * error;
            sums.values += value;
            sums.squares += value * value;
        }
        sums_.push_back(sums);
    }
}

std::vector<TargetFigures> ValueTally::by_channel(const GroupWeights& weights) const {
    std::vector<Sums> totals(channels_);
    std::size_t channel = 0;
    sums_.for_each([&](const Sums& own) {
        Sums& total = totals[channel];
        channel = channel + 1 == channels_ ? 0 : channel + 1;
        const double weight = weights[own.group];
        total.count += weight * own.count;
        total.absolute_error += weight * own.absolute_error;
        total.squared_error += weight * own.squared_error;
        total.values += weight * own.values;
        total.squares += weight * own.squares;
    });
    std::vector<TargetFigures> found;
    found.reserve(channels_);
    for (const Sums& total : totals) {
        // What is left of a constant truth's variation is rounding.
        const double variation = total.squares - total.values * total.values / total.count;
        found.push_back(
            {total.absolute_error / total.count, std::sqrt(total.squared_error / total.count),
             variation > 1e-12 * total.squares ? 1 - total.squared_error / variation
                                               : std::numeric_limits<double>::quiet_NaN()});
    }
    return found;
}

Figures ValueTally::figures(const GroupWeights& weights, bool /*thorough*/) const {
    double mae = 0;
    double rmse = 0;
    FiniteMean r2;
    for (const TargetFigures& channel : by_channel(weights)) {
        mae += channel.mae / static_cast<double>(channels_);
        rmse += channel.rmse / static_cast<double>(channels_);
        r2.add(channel.r2);
    }
    return {{"mae", mae}, {"rmse", rmse}, {"r2", r2.value()}};
}

void ValueTally::add_details(Report& report) const {
    if (channels_ > 1) {
        report.targets = by_channel({});
    }
}

}  // namespace tidemark
