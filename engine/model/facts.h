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

/// How samples of another size are brought to the model's input.
enum class Fit {
    exact,
    resize,
    /// Random patches for training, and overlapping tiles for everything else.
    patches,
};

/// A table's column that the model reads.
struct Column {
    std::string name;
    /// Each is an input of its own, 1 or 0. Empty for a column of numbers.
    std::vector<std::string> categories;
    /// What stands in for a missing number.
    float fill = 0;

    bool operator==(const Column&) const = default;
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
    /// What passes through the model in an epoch. For patches, these count patches and tiles.
    std::int64_t training_samples = 0;
    std::int64_t validation_samples = 0;
    /// For each class, its samples or positions in the training split.
    std::vector<std::int64_t> class_counts;
    /// Empty unless the data is a table.
    std::vector<Column> columns;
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

/// What a frozen file records beside the model.
struct Frozen {
    std::vector<BlockFacts> blocks;
    Normalization normalization;
    std::vector<std::string> classes;
    std::vector<Column> columns;

    bool operator==(const Frozen&) const = default;
};

}  // namespace tidemark
