#pragma once

#include <span>
#include <variant>

#include "engine/compiler/frontend/lower.h"
#include "engine/ir/builder.h"

// A normalising flow is a model whose every step from the input to the output has an inverse.

namespace tidemark {

constexpr std::string_view no_inverse =
    "has no inverse, so it cannot lie on a flow's path; put it in a branch of a reversible block";

struct FlowPath {
    /// A reversible block, or several in a row.
    struct Units {
        /// From the last to the first.
        std::vector<ReversibleUnit> units;
    };

    /// From the output back to the input.
    std::vector<std::variant<Instruction, Units>> steps;
    ValueId input = 0;
    /// The path of the last block that has no inverse, if there is one. The rest is then not whole.
    std::string obstacle;
};

FlowPath trace_flow(const Program& program, std::span<const ReversibleUnit> units, ValueId output);

/// [N, 1], in nats for each value. `log_deviation` is the mean logarithm of what the input was
/// divided by.
ValueId emit_negative_log_likelihood(Builder& builder, const FlowPath& path, ValueId output,
                                     double log_deviation);

/// Turns a flow's prediction round: its input is then the latent, and its output the sample. Throws
/// an InputError that names a block without an inverse.
void invert_flow(Lowering& lowering);

}  // namespace tidemark
