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
std::vector<const Section*> all_sections();

// The sections as typed values, for a model whose settings are valid, as those from a file are.

/// Whether a data path names generated data, as "synthetic:shapes-2d" does, and so no file.
bool is_synthetic(std::string_view path);

struct DataSettings {
    explicit DataSettings(const Model& model);

    /// The name of the generated data; empty for data on disk.
    std::string synthetic() const;
    /// Whether there is anything at the path.
    bool exists() const;

    /// Empty if the model names no data.
    std::filesystem::path path;
    /// Empty if it is left to the data.
    std::string target;
    double validation;
    bool normalize;
    std::uint64_t seed;
    /// A frozen model's data is normalised as it was when the model was trained.
    std::optional<Normalization> fixed_normalization;

    bool operator==(const DataSettings&) const = default;
};

enum class Optimizer { sgd, adam, adamw };

struct TrainingSettings {
    explicit TrainingSettings(const Model& model);

    std::int64_t batch;
    std::int64_t micro_batch = 0;
    std::int64_t epochs;
    Optimizer optimizer;
    double learning_rate;
    double momentum;
    double weight_decay;
    bool shuffle;
    std::uint64_t seed;
};

std::optional<Bytes> memory_budget(const Model& model);

/// The model with its data's path, which is relative to the folder `from`, made absolute.
Model anchored(Model model, const std::filesystem::path& from);

/// The model as it must read in the folder `to`, to mean the same data as it does in `from`.
Model moved(Model model, const std::filesystem::path& from, const std::filesystem::path& to);

}  // namespace tidemark
