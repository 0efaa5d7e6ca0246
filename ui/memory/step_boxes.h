#pragma once

#include "engine/analysis/memory_timeline.h"
#include "engine/runtime/reports.h"
#include "ui/memory/box_chart.h"

namespace tidemark::ui {

/// The live bytes at each instruction, stacked by kind, and the marks of the passes.
std::vector<Box> timeline_boxes(const MemoryTimeline& timeline);

/// The bytes of each block, without those inside it. Weights, statistics and the batch are left
/// out.
PerBlock held_at(const MemoryTimeline& timeline, std::size_t instruction);

/// A box for each buffer, at its address.
std::vector<Box> map_boxes(const MemoryTimeline& timeline);

}  // namespace tidemark::ui
