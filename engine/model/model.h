#pragma once

#include <optional>
#include <string>

#include "engine/model/data_spec.h"
#include "engine/model/frozen.h"
#include "engine/model/graph.h"

namespace tidemark {

/// The content of a model file. It may be unfinished: the compiler says what is wrong with it.
struct Model {
    std::string name;
    Graph graph;
    Properties data;
    Properties training;
    Properties memory;
    Properties gpu;
    std::optional<Frozen> frozen;
    /// Of the data that it was trained on: from a frozen file, or from its weights. Only a frozen
    /// file saves it.
    std::optional<DataDescription> description;

    bool operator==(const Model&) const = default;
};

}  // namespace tidemark
