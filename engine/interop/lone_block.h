#pragma once

#include <vector>

#include "engine/ir/program.h"
#include "engine/model/graph.h"

namespace tidemark::interop {

/// The ops that one block trains with, apart from any model.
struct LoneBlock {
    Program program;
    std::vector<ValueId> inputs;
    ValueId output = 0;
    /// By the names that they have within the block: "weight", "rows.bias_ih_l0".
    std::map<std::string, Shape> weights;

    Shape output_shape() const { return without_batch(program.shape(output)); }
};

/// For a node without lists or lazy values, and sources of these shapes. Throws an InputError if
/// they do not suit it.
LoneBlock lower_alone(Node node, const std::vector<Shape>& sources);

}  // namespace tidemark::interop
