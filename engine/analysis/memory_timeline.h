#pragma once

#include "engine/compiler/plan.h"

namespace tidemark {

// A training step's memory and work as plain values, for tables and charts.

struct BlockCost {
    double flops = 0;
    /// What it holds at the peak, weights and optimizer state aside.
    Bytes bytes = 0;
    /// Whether any of its forward work is done again.
    bool recomputed = false;
};

/// By path. Each counts the blocks inside it too.
using BlockCosts = std::map<std::string, BlockCost, std::less<>>;

/// The FLOPs are those of the forward pass, recomputations, backward pass and update on one batch,
/// or one micro-batch.
BlockCosts find_block_costs(const Plan& plan);

/// The path, and then those of the blocks that it is inside: "a.f.b", "a.f", "a".
std::vector<std::string_view> enclosing_paths(std::string_view path);

/// A stretch of memory for a stretch of the step.
struct Allocation {
    Interval life;
    /// In the arena. Caches are drawn above it, and fresh buffers, which have no fixed address,
    /// above those.
    Bytes address = 0;
    BufferKind kind = BufferKind::weights;
    /// Empty for persistent tensors and inputs.
    std::string block;
    /// "conv of stage.3.conv1", "stem.weight".
    std::string name;
};

struct MemoryTimeline {
    /// By instruction.
    std::vector<Phase> phases;
    /// Those of one cached block's scratch count as one.
    std::vector<Allocation> allocations;
    std::size_t peak_moment = 0;
};

MemoryTimeline memory_timeline(const Plan& plan);

}  // namespace tidemark
