#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>
#include <vector>

#include "engine/model/model.h"

namespace tidemark {

/// One of a model's sections of settings, and what may stand in it.
struct Section {
    std::string_view name;
    Properties Model::* stated;
    PropertySpecs specs;

    PropertyView view(const Model& model) const { return {specs, model.*stated}; }
};

const Section& data_section();
const Section& training_section();
const Section& memory_section();
const Section& gpu_section();
std::vector<const Section*> all_sections();

// The sections as typed values, for a model whose settings are valid, as those from a file are.

/// Whether a data path names generated data, as "synthetic:shapes-2d" does, and so no file.
bool is_synthetic(std::string_view path);

/// Which axis of an array's samples holds the channels.
enum class ChannelAxis { first, last, none };

struct Augmentation {
    /// Along the last axis, or along every one.
    bool flips_width = false;
    bool flips_all = false;
    bool turns = false;
    /// The furthest shift, as a share of each axis.
    double shift = 0;
    /// The largest change of contrast and of brightness.
    double intensity = 0;

    bool operator==(const Augmentation&) const = default;
};

struct TableSettings {
    std::vector<std::string> ignored;
    std::vector<std::string> categorical;
    /// '.' or ',', unless it is left to the file.
    std::optional<char> decimal_mark;
    /// Whether the loss takes whole numbers in the target column for classes.
    bool wants_classes = false;

    bool operator==(const TableSettings&) const = default;
};

struct DataSettings {
    explicit DataSettings(const Model& model);

    /// The name of the generated data; empty for data on disk.
    std::string synthetic() const;
    /// Whether there is anything at the path.
    bool exists() const;
    /// Has other data prepared as that data was.
    void follow(const DataFacts& training);

    /// Empty if the model names no data.
    std::filesystem::path path;
    /// These five are empty if they are left to the data.
    std::string target;
    Shape input;
    std::optional<Fit> fit;
    std::optional<ChannelAxis> channels;
    std::optional<std::int64_t> patches;
    double validation;
    bool normalize;
    bool skips_unreadable;
    std::uint64_t seed;
    Augmentation augmentation;
    TableSettings table;
    /// A frozen model's data is prepared as it was when the model was trained.
    std::optional<Normalization> fixed_normalization;
    std::vector<std::string> fixed_classes;
    std::vector<Column> fixed_columns;

    bool operator==(const DataSettings&) const = default;
};

enum class Optimizer { adam, adamw, sgd };
enum class Schedule { constant, cosine, step, one_cycle };

enum class Precision { f32, bf16 };

struct TrainingSettings {
    explicit TrainingSettings(const Model& model);

    std::int64_t batch;
    std::int64_t micro_batch;
    std::int64_t epochs;
    Optimizer optimizer;
    double learning_rate;
    double momentum;
    double weight_decay;
    Schedule schedule;
    std::optional<double> warmup_epochs;
    std::optional<std::int64_t> step_epochs;
    double step_factor;
    /// The longest that all gradients together may be.
    std::optional<double> clip;
    std::optional<std::int64_t> patience;
    bool shuffle;
    std::uint64_t seed;
    Precision precision;
};

std::optional<Bytes> memory_budget(const Model& model);

/// The model with its data's path, which is relative to the folder `from`, made absolute.
Model anchored(Model model, const std::filesystem::path& from);

/// The model as it must read in the folder `to`, to mean the same data as it does in `from`.
Model moved(Model model, const std::filesystem::path& from, const std::filesystem::path& to);

}  // namespace tidemark
