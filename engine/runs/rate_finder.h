#pragma once

#include "engine/data/dataset.h"
#include "engine/runtime/run_config.h"

namespace tidemark {

struct RateProbe {
    double rate = 0;
    /// Of the batch that was trained on at that rate, before its update.
    double loss = 0;
    double smoothed_loss = 0;
};

struct RateCurve {
    std::vector<RateProbe> probes;
    /// A tenth of the rate with the lowest smoothed loss. Empty if the loss never fell.
    std::optional<double> suggestion;
};

/// Smith's range test: trains for that many steps while the learning rate rises by equal factors
/// from 1e-6 to 10, or until the loss has quadrupled. It writes nothing. Throws an InputError or
/// Stopped.
RateCurve find_learning_rate(const RunConfig& config, const Dataset& data, std::int64_t steps,
                             const Backend& backend, const Monitor& monitor = {});

constexpr std::int64_t default_rate_probes = 100;

}  // namespace tidemark
