#pragma once

#include <array>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "engine/backends/backend.h"
#include "engine/compiler/memory/placement.h"
#include "engine/ir/program.h"

namespace tidemark {

enum class BufferKind { weights, optimizer, batch, activations, statistics, gradients, scratch };

/// In the order of BufferKind.
constexpr std::array<std::string_view, 7> buffer_kind_names{
    "weights", "optimizer", "batch", "activations", "statistics", "gradients", "scratch"};

/// What the forward pass computes without a batch axis, such as a batch norm's mean, counts as
/// statistics.
BufferKind kind_of(const Value& value);

/// Memory that one step needs for a while.
struct Buffer {
    Interval life;
    BufferKind kind = BufferKind::activations;
    /// Of the instruction that first writes it, but shared for what the host reads or writes.
    Origin origin;
    /// From the start of the arena, or of its block's cache.
    Bytes offset = 0;
};

/// The memory that a cached block keeps.
struct CacheNeed {
    Bytes size = 0;
    /// The shapes that its forward pass works on, less the batch.
    std::vector<Shape> shapes;
};

/// By the block's instance.
using CacheNeeds = std::map<std::string, CacheNeed, std::less<>>;

struct StepBuffers {
    std::vector<Buffer> all;
    CacheNeeds caches;
    /// Places in `all`. A persistent tensor has none, nor has a value that the program never
    /// touches. A view has its input's, as has an output that is computed in place.
    std::vector<std::optional<std::size_t>> of_value;
    /// By instruction.
    std::vector<std::optional<std::size_t>> of_scratch;
};

enum class Reuse {
    planned,
    /// Every value has memory to itself: the yardstick that a planned arena is checked against.
    none,
};

/// Derives lifetimes from the order of the instructions, and gives each buffer its offset.
/// `kernels` has one entry for each instruction.
StepBuffers assign_buffers(const Program& program, const std::vector<Kernel>& kernels, Reuse reuse);

}  // namespace tidemark
