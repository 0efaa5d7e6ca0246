#pragma once

#include <set>
#include <string>
#include <vector>

#include "engine/interop/unique_names.h"
#include "engine/model/graph.h"

namespace tidemark::interop {

/// A tensor in a `forward`.
struct Variable {
    /// A name, or any expression.
    std::string text;
    /// Of one sample.
    Shape shape;
    /// For a sequence that may be padded: the variable with its positions.
    std::string positions;
    bool holds_tokens = false;
};

/// One block in PyTorch.
struct BlockCode {
    /// What `__init__` makes under the block's id; empty if it needs no module.
    std::string layer;
    /// What `forward` does before it can give the output.
    std::vector<std::string> statements;
    Variable output;
    /// The scripts whose definitions it uses.
    std::set<std::string> helpers;
};

/// For any block without lists, from the ops that it trains with. Throws an InputError if PyTorch
/// has no layer or function for one of those. `locals` names any variables of its own.
BlockCode code_of_block(const Node& node, const std::vector<Variable>& sources,
                        UniqueNames& locals);

}  // namespace tidemark::interop
