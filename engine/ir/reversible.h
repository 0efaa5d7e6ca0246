#pragma once

#include <array>
#include <optional>

#include "engine/ir/backward.h"
#include "engine/ir/program.h"

namespace tidemark {

/// A tensor's first and second half of the channels, as two dense tensors.
using Halves = std::array<ValueId, 2>;

/// Places in Program::instructions, from `begin` up to but not including `end`.
struct InstructionRange {
    std::size_t begin = 0;
    std::size_t end = 0;
};

/// One half changes, by a scale and a shift that a branch computes from the other.
struct Coupling {
    /// The branch. It reads the other half, weights and inputs, and nothing else.
    InstructionRange branch;
    /// The branch, and the instructions after it that make `after`.
    InstructionRange whole;
    std::optional<ValueId> scale;
    ValueId shift = 0;
    ValueId before = 0;
    ValueId after = 0;
    /// after = (before - shift) / scale, instead of scale * before + shift.
    bool inverted = false;
    /// With a scale: the sum of its logarithms, [N, 1]. Only a flow reads it.
    std::optional<ValueId> log_scale;
};

/// How the backward pass comes by a reversible unit's activations.
enum class Implementation { store, direct, gomez };

/// Two couplings in a row, one for each half: enough to have the input back from the output.
struct ReversibleUnit {
    std::array<Coupling, 2> couplings;
    Halves input{};
    Halves output{};
    Implementation implementation = Implementation::gomez;
    bool keeps_input = false;
    /// Set for a block's last unit: its output as one tensor.
    std::optional<ValueId> joined;
    /// Set for a block's first unit if it drops its input: a sample of that input.
    std::optional<ValueId> probe;
    Origin origin;

    InstructionRange range() const { return {couplings[0].whole.begin, couplings[1].whole.end}; }
};

/// Repeats instructions on their inputs' replacements, without their side effects.
void recompute(Program& program, InstructionRange range, ValueMap& value_map);

/// Rebuilds a coupling's `before`, once its branch has been recomputed.
void undo(Program& program, const Coupling& coupling, const Origin& origin, ValueMap& value_map);

}  // namespace tidemark
