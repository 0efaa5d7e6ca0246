#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "engine/ir/shape.h"
#include "engine/model/data_description.h"

// What is derived from a model or its data, rather than written by the user. Shapes have no batch.

namespace tidemark {

/// How samples of another size are brought to the model's input.
enum class Fit {
    exact,
    resize,
    /// Random patches for training, and overlapping tiles for everything else.
    patches,
};

/// What a loss compares the prediction with.
enum class Targets { values, classes, probabilities };

/// What a model's lazy values are resolved from.
struct DataFacts {
    Shape input;
    /// False for samples to predict on.
    bool has_targets = true;
    Shape target;
    /// The range of the targets, 0 included.
    float min_target = 0;
    float max_target = 0;
    DataDescription description;
    /// What passes through the model in an epoch. For patches, these count patches and tiles.
    std::int64_t training_samples = 0;
    std::int64_t validation_samples = 0;
    /// For each class, its samples or positions in the training split.
    std::vector<std::int64_t> class_counts;
    Fit fit = Fit::exact;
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

/// What a frozen file records of the network.
struct Frozen {
    std::vector<BlockFacts> blocks;

    bool operator==(const Frozen&) const = default;
};

}  // namespace tidemark
