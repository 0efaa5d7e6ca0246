#include "engine/metrics/tally.h"

#include <algorithm>
#include <cmath>

#include "engine/support/random.h"
#include "engine/support/statistics.h"

namespace tidemark {

void bootstrap(Report& report, const Tally& tally, std::int64_t groups,
               std::optional<std::int64_t> resamples, const Monitor& monitor) {
    constexpr std::int64_t affordable_reads = 400'000'000;
    if (groups < 2) {
        return;
    }
    report.resamples =
        resamples.value_or(std::clamp<std::int64_t>(affordable_reads / tally.cost(), 200, 1000));
    const bool thorough = resamples || tally.cost() * report.resamples <= affordable_reads;

    Random random(0, "bootstrap");
    std::vector<std::vector<double>> values(report.figures.size());
    for (std::int64_t resample = 0; resample < report.resamples; ++resample) {
        monitor.check();
        const Figures figures = tally.figures(GroupWeights(groups, random), thorough);
        for (std::size_t place = 0; place < figures.size(); ++place) {
            if (std::isfinite(figures[place].value)) {
                values[place].push_back(figures[place].value);
            }
        }
    }
    for (std::size_t place = 0; place < values.size(); ++place) {
        if (!values[place].empty()) {
            report.figures[place].interval = {quantile(values[place], 0.025),
                                              quantile(values[place], 0.975)};
        }
    }
}

}  // namespace tidemark
