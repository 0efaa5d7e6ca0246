#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "engine/ir/shape.h"

// What is derived from a model or its data, rather than written by the user. Shapes have no batch.

namespace tidemark {

/// A sample becomes (x - mean) / deviation, by channel. Both are empty for none.
struct Normalization {
    std::vector<float> mean;
    std::vector<float> deviation;

    bool operator==(const Normalization&) const = default;
};

/// What a model's lazy values are resolved from.
struct DataFacts {
    Shape input;
    /// False for samples to predict on.
    bool has_targets = true;
    Shape target;
    /// The range of the targets, 0 included.
    float least_target = 0;
    float most_target = 0;
    /// Empty unless the targets are classes.
    std::vector<std::string> classes;
    Normalization normalization;
    std::int64_t training_samples = 0;
    std::int64_t validation_samples = 0;
};

/// One block of the network, once repeats are written out.
struct BlockFacts {
    /// With repeat numbers, as weight names have it: "stage.3.conv1".
    std::string id;
    std::vector<Shape> inputs;
    Shape output;
    /// Its own, not those of blocks inside it.
    std::map<std::string, Shape> weights;

    bool operator==(const BlockFacts&) const = default;
};

/// What a frozen file records beside the model.
struct Frozen {
    std::vector<BlockFacts> blocks;
    Normalization normalization;
    std::vector<std::string> classes;

    bool operator==(const Frozen&) const = default;
};

}  // namespace tidemark
