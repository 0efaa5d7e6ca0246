#include "ui/memory/time_axis.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ui/theme/text.h"

namespace tidemark::ui {

TimeAxis::TimeAxis(std::span<const double> durations) : starts_(durations.size() + 1) {
    // No instruction is so short that two share a moment.
    std::transform_inclusive_scan(durations.begin(), durations.end(), starts_.begin() + 1,
                                  std::plus{},
                                  [](double duration) { return std::max(duration, 1e-6); });
}

TimeAxis TimeAxis::predicted(const MemoryTimeline& timeline) {
    std::vector<double> shares(timeline.instructions.size());
    std::ranges::transform(timeline.instructions, shares.begin(), &TimelineEntry::cost);
    const double total = std::max(std::reduce(shares.begin(), shares.end()), 1.0);
    for (double& share : shares) {
        share *= 100 / total;
    }
    return TimeAxis(shares);
}

double TimeAxis::time_of(double instruction) const {
    const auto whole =
        std::min(static_cast<std::size_t>(std::max(instruction, 0.0)), starts_.size() - 2);
    return std::lerp(starts_[whole], starts_[whole + 1], instruction - static_cast<double>(whole));
}

double TimeAxis::instruction_at(double time) const {
    const auto next = std::upper_bound(starts_.begin() + 1, starts_.end() - 1, time);
    const double start = *(next - 1);
    return static_cast<double>(next - starts_.begin() - 1) +
           std::clamp((time - start) / (*next - start), 0.0, 0.999);
}

std::size_t forward_length(const MemoryTimeline& timeline) {
    return std::ranges::count(timeline.instructions, Phase::forward, &TimelineEntry::phase);
}

std::vector<QPointF> aligned_curve(const MemoryTimeline& other, const MemoryTimeline& timeline) {
    const TimeAxis from = TimeAxis::predicted(other);
    const TimeAxis to = TimeAxis::predicted(timeline);
    const double from_turn = from.time_of(static_cast<double>(forward_length(other)));
    const double to_turn = to.time_of(static_cast<double>(forward_length(timeline)));
    std::vector<QPointF> curve;
    for (const Bytes live : live_bytes(other)) {
        const double time = from.time_of(static_cast<double>(curve.size()) + 0.5);
        const double stretched =
            time < from_turn
                ? time / from_turn * to_turn
                : std::lerp(to_turn, to.end(), (time - from_turn) / (from.end() - from_turn));
        curve.emplace_back(to.instruction_at(stretched), mebibytes(live));
    }
    return curve;
}

}  // namespace tidemark::ui
