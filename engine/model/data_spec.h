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

/// A sample consists of fields, each a tensor with a name.
template <class T>
using ByField = std::map<std::string, T, std::less<>>;

/// Without the batch.
using SampleShapes = ByField<Shape>;

/// The names of the fields in data that has one input and one target.
constexpr const char* input_field = "x";
constexpr const char* target_field = "y";

/// Of targets that are probabilities: their sum, and how many there are.
struct LabelCount {
    double positive = 0;
    double all = 0;

    void include(const LabelCount& other) { *this = {positive + other.positive, all + other.all}; }
};

struct TargetSpec {
    /// Of a sample, and without a class axis.
    Shape shape;
    /// The range of its values, 0 included.
    float min = 0;
    float max = 0;
    /// Empty unless its values are the numbers of classes.
    std::vector<std::string> classes;
    /// For each class, its samples or positions in the training split.
    std::vector<std::int64_t> class_counts;
    /// What its values were divided by, for each of as many equal parts of a sample; or nothing.
    std::vector<double> deviations;
    /// In the training split, along its first axis. Counted only for a loss that balances them.
    std::vector<LabelCount> positives;
    /// Whether there is one for each token. The data then need not have every class.
    bool follows_tokens = false;
};

/// What it takes of the host's memory to read the data, once that is loaded.
struct DataFootprint {
    /// What each of its stores may keep in memory.
    Bytes share = 0;
    /// Caches, examples that are made ahead, and an epoch's order.
    Bytes held = 0;
    /// While samples are decoded.
    Bytes decoding = 0;
    /// Whether that goes on beside other work.
    bool decodes_ahead = false;
    /// The size of the largest sample, if samples are predicted in tiles.
    Shape largest;
    /// The most samples that a report may be of.
    std::int64_t scored = 0;
};

/// What the compiler knows of the data. An input or output block takes the field that has its id
/// or, where there is one block and one field of a kind, that field.
struct DataSpec {
    /// The type of a sample.
    ByField<TensorType> inputs;
    /// None for samples to predict on.
    ByField<TargetSpec> targets;
    /// Other shapes that a batch's fields may have, as with sequences that are grouped by length.
    /// Each gets steps of its own.
    std::vector<SampleShapes> buckets;
    DataDescription description;
    /// The examples in an epoch: samples, or their patches and tiles.
    std::int64_t training_samples = 0;
    std::int64_t validation_samples = 0;
    Fit fit = Fit::exact;
    DataFootprint footprint;
};

}  // namespace tidemark
