#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "engine/backends/backend.h"
#include "engine/compiler/placement.h"
#include "engine/ir/program.h"

namespace tidemark {

enum class BufferKind { weights, optimizer, batch, activations, gradients, scratch };

/// In the order of BufferKind.
constexpr std::array<std::string_view, 6> buffer_kind_names{"weights",     "optimizer", "batch",
                                                            "activations", "gradients", "scratch"};

BufferKind kind_of(Role role);

/// Memory that one step needs for a while.
struct Buffer {
    Interval life;
    BufferKind kind = BufferKind::activations;
    /// The path of the block that first writes it.
    std::string block;
    /// From the start of the arena's transient part.
    Bytes offset = 0;
};

struct StepBuffers {
    std::vector<Buffer> all;
    /// Places in `all`. A resident has none, nor has a value that the program never touches.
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
