#pragma once

#include <string>

namespace tidemark {

enum class Phase {
    forward,
    /// Forward work that is done again during the backward pass.
    recompute,
    backward,
    update,
};

/// Where a block's outputs, gradients and scratch live.
enum class Storage {
    shared,  ///< in the arena, where other blocks reuse the space
    cached,  ///< in memory that the block keeps from step to step
    fresh,   ///< in memory that is allocated and freed within each step
};

/// Where an instruction comes from.
struct Origin {
    /// The block's path: "stage.conv1".
    std::string block;
    /// Which of its repeats and uses: "stage.3.conv1".
    std::string instance;
    Storage storage = Storage::shared;
    Phase phase = Phase::forward;

    Origin in(Phase other) const { return {block, instance, storage, other}; }
};

}  // namespace tidemark
