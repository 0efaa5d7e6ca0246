#pragma once

#include "engine/analysis/memory_timeline.h"
#include "ui/memory/box_chart.h"

namespace tidemark::ui {

/// The live bytes at each instruction, stacked by kind, over a strip of the phases. The peak and
/// any budget are lines.
std::vector<Box> timeline_boxes(const MemoryTimeline& timeline, std::optional<Bytes> budget);

/// A box for each buffer, at its address.
std::vector<Box> map_boxes(const MemoryTimeline& timeline);

}  // namespace tidemark::ui
