#pragma once

#include "engine/metrics/report.h"
#include "engine/metrics/resample.h"
#include "engine/support/monitor.h"

namespace tidemark {

/// Keeps as much of each sample's prediction as its task's figures need.
class Tally {
public:
    virtual ~Tally() = default;

    /// Once all samples are added, and before any of the rest.
    virtual void finish() {}
    /// Unless it is to be `thorough`, it may leave out its last figures, which take longest.
    virtual Figures figures(const GroupWeights& weights, bool thorough) const = 0;
    /// How many numbers a thorough call reads.
    virtual std::int64_t cost() const = 0;
    /// Adds all that is no single figure.
    virtual void add_details(Report& report) const = 0;
};

/// Gives a report's figures their percentile intervals, from seeded resamples of whole groups.
/// Without `resamples` it takes 1,000 or, where that
/// would take more than a few seconds, fewer, and then leaves out the slow figures.
void bootstrap(Report& report, const Tally& tally, std::int64_t groups,
               std::optional<std::int64_t> resamples, const Monitor& monitor);

}  // namespace tidemark
