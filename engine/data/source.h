#pragma once

#include <optional>

#include "engine/data/array.h"

namespace tidemark {

/// Inputs and their targets.
struct Samples {
    Array x;
    Array y;
};

/// What a file or folder holds.
struct Source {
    Samples training;
    /// Set where the data brings its own split.
    std::optional<Samples> validation;
    /// Set where the data names its classes.
    std::vector<std::string> classes;
};

}  // namespace tidemark
