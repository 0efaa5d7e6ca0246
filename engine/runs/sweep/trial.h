#pragma once

#include <array>

#include "engine/runs/sweep/search_space.h"
#include "engine/runtime/reports.h"

namespace tidemark {

/// One run of a sweep, as far as it has come.
struct Trial {
    enum class Status {
        /// Also one that has not begun.
        stopped,
        finished,
        failed,
    };

    Variant variant;
    std::filesystem::path folder;
    Status status = Status::stopped;
    /// Why it failed, or why halving stopped it.
    std::string reason;
    /// From its plan; 0 without one.
    Bytes peak_bytes = 0;
    double step_milliseconds = 0;
    std::int64_t steps = 0;
    /// The one at which it is finished.
    std::int64_t last_step = 0;
    std::int64_t steps_per_epoch = 0;
    /// As RunState::standing_metrics().
    std::optional<Metrics> metrics;
};

constexpr std::string_view name_of(Trial::Status status) {
    return std::array{"stopped", "finished", "failed"}.at(static_cast<std::size_t>(status));
}

/// The trials that differ only in their fold: one, without cross-validation.
using Folds = std::vector<const Trial*>;

/// In the order of their first trials.
std::vector<Folds> group_folds(const std::vector<Trial>& trials);

/// The mean of Metrics::rank() over those, and the lowest of all without any.
std::pair<double, double> mean_rank(const std::vector<Metrics>& metrics, std::string_view monitor);

/// The best fold of the variant with the best mean, among those that finished or else those with a
/// score. Null if there is none.
const Trial* find_best(const std::vector<Trial>& trials, std::string_view monitor);

}  // namespace tidemark
