#pragma once

#include <vector>

#include "engine/ir/program.h"
#include "engine/model/graph.h"

namespace tidemark::interop {

/// One sample of what a block receives.
struct LoneSource {
    enum class Kind { values, padded, tokens };

    Shape shape;
    Kind kind = Kind::values;
};

/// The ops that one block trains with, apart from any model.
struct LoneBlock {
    Program program;
    std::vector<ValueId> inputs;
    ValueId output = 0;
    /// As a Lowering's.
    std::map<ValueId, ValueId> positions;
    /// By the names that they have within the block: "weight", "rows.bias_ih_l0".
    std::map<std::string, Shape> weights;

    Shape output_shape() const { return without_batch(program.shape(output)); }
};

/// For a node without lists or lazy values, and sources of these shapes. Throws an InputError if
/// they do not suit it.
LoneBlock lower_alone(Node node, const std::vector<LoneSource>& sources);

}  // namespace tidemark::interop
