#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "engine/ir/shape.h"
#include "engine/model/data_description.h"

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

/// What a model's lazy values are resolved from. Shapes have no batch.
struct DataSpec {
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

}  // namespace tidemark
