#pragma once

#include <QPointF>
#include <span>
#include <vector>

#include "engine/analysis/memory_timeline.h"

namespace tidemark::ui {

/// When each instruction of a step begins.
class TimeAxis {
public:
    TimeAxis() = default;
    explicit TimeAxis(std::span<const double> durations);

    /// From the instructions' costs, in percent of the step.
    static TimeAxis predicted(const MemoryTimeline& timeline);

    double end() const { return starts_.back(); }
    /// A fraction is that far into the instruction.
    double time_of(double instruction) const;
    /// The inverse. A time outside the step gives its first or its last instruction.
    double instruction_at(double time) const;

private:
    /// And the step's end.
    std::vector<double> starts_{0, 1};
};

/// How many instructions the forward pass has.
std::size_t forward_length(const MemoryTimeline& timeline);

/// Another plan's live MiB, against the instructions of this one. Each of its passes is stretched
/// over the same pass here, so that both curves turn at the loss.
std::vector<QPointF> aligned_curve(const MemoryTimeline& other, const MemoryTimeline& timeline);

}  // namespace tidemark::ui
