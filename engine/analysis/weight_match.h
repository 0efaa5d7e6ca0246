#pragma once

#include <set>

#include "engine/compiler/frontend/lower.h"
#include "engine/ir/tensor.h"

namespace tidemark {

/// What a file of weights has for a model, by name and shape.
struct WeightMatch {
    /// Blocks, as weights spell their paths: those with a weight that fits, and with one that does
    /// not.
    std::set<std::string> loaded;
    std::set<std::string> seeded;
    /// The file's blocks, or single weights, that the model has no place for.
    std::set<std::string> unused;
};

WeightMatch match_weights(const WeightTypes& needed, const WeightTypes& given);

/// Those of the blocks that were lowered.
WeightTypes weights_of(const Lowering& lowering);

/// A sentence for what is seeded and one for what is unused, if anything is.
std::vector<std::string> describe(const WeightMatch& match);

}  // namespace tidemark
