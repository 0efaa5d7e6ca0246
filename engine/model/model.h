#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "engine/model/data_spec.h"
#include "engine/model/frozen.h"
#include "engine/model/graph.h"
#include "engine/model/renames.h"

namespace tidemark {

/// A file of weights, and what has become of their blocks' names since it was written.
struct WeightSource {
    /// Empty for none: the seed then gives them.
    std::filesystem::path file;
    Renames renames;

    bool operator==(const WeightSource&) const = default;
};

/// The content of a model file. It may be unfinished: the compiler says what is wrong with it.
struct Model {
    std::string name;
    Graph graph;
    Properties data;
    Properties training;
    Properties memory;
    Properties gpu;
    /// What it starts from, as far as they fit. The file may be a run folder.
    WeightSource weights;
    std::optional<Frozen> frozen;
    /// Of the data that it was trained on: from a frozen file, or from its weights. Only a frozen
    /// file saves it.
    std::optional<DataDescription> description;

    bool operator==(const Model&) const = default;
};

}  // namespace tidemark
