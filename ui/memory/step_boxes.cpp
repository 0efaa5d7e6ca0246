#include "ui/memory/step_boxes.h"

#include <algorithm>

#include "ui/theme/text.h"

namespace tidemark::ui {

namespace {

/// Statistics are too small to see, and go with the activations.
std::size_t series_of(BufferKind kind) {
    const auto place = static_cast<std::size_t>(kind);
    return kind >= BufferKind::statistics ? place - 1 : place;
}

QRectF area_of(const Interval& life, Bytes address) {
    return {static_cast<double>(life.first), mebibytes(address),
            static_cast<double>(life.last + 1 - life.first), mebibytes(life.size)};
}

/// Widens the last box instead, if this one carries on from it.
void append(std::vector<Box>& boxes, Box box) {
    if (!boxes.empty() && boxes.back().series == box.series &&
        boxes.back().area.topRight() == box.area.topLeft() &&
        boxes.back().area.height() == box.area.height()) {
        boxes.back().area.setRight(box.area.right());
    } else {
        boxes.push_back(std::move(box));
    }
}

void add_passes(std::vector<Box>& boxes, const MemoryTimeline& timeline) {
    const std::size_t turn = forward_length(timeline);
    const std::size_t length = timeline.instructions.size();
    const QString forward = BoxChart::tr("forward");
    const QString backward = BoxChart::tr("backward, with the updates");
    boxes.push_back({area_of({0, 0, turn - 1}, 0), BoxChart::phase, forward, forward});
    boxes.push_back({area_of({0, turn, length - 1}, 0), BoxChart::phase, backward, backward});
    for (std::size_t time = 0; time < length; ++time) {
        if (timeline.instructions[time].phase == Phase::recompute) {
            append(boxes, {area_of({0, time, time}, 0), BoxChart::recompute});
        }
    }
}

}  // namespace

std::vector<Box> timeline_boxes(const MemoryTimeline& timeline) {
    const std::size_t length = timeline.instructions.size();
    std::vector<Box> boxes;
    std::vector<Bytes> below(length);
    for (std::size_t series = 0; series < BoxChart::recompute; ++series) {
        std::vector<Interval> lives;
        for (const Allocation& allocation : timeline.allocations) {
            if (series_of(allocation.kind) == series) {
                lives.push_back(allocation.life);
            }
        }
        const std::vector<Bytes> live = live_bytes(lives, length);
        for (std::size_t time = 0; time < length; ++time) {
            if (live[time] > 0) {
                append(boxes, {area_of({live[time], time, time}, below[time]), series});
            }
            below[time] += live[time];
        }
    }
    add_passes(boxes, timeline);
    return boxes;
}

PerBlock held_at(const MemoryTimeline& timeline, std::size_t instruction) {
    PerBlock held;
    for (const Allocation& allocation : timeline.allocations) {
        if (allocation.life.first <= instruction && instruction <= allocation.life.last &&
            !allocation.block.empty() && allocation.kind != BufferKind::statistics) {
            held[allocation.block] += static_cast<double>(allocation.life.size);
        }
    }
    return held;
}

std::vector<Box> map_boxes(const MemoryTimeline& timeline) {
    std::vector<Box> boxes;
    boxes.reserve(timeline.allocations.size());
    for (const Allocation& allocation : timeline.allocations) {
        boxes.push_back({area_of(allocation.life, allocation.address),
                         series_of(allocation.kind),
                         qt(allocation.name),
                         {},
                         allocation.block});
    }
    // The small ones first: each takes a whole pixel, and would hide the edges of the large.
    std::ranges::sort(boxes, {}, [](const Box& box) { return box.area.height(); });
    return boxes;
}

}  // namespace tidemark::ui
