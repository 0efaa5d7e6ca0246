#pragma once

#include <filesystem>
#include <optional>

#include "engine/ir/tensor.h"
#include "engine/runtime/recipe.h"

namespace tidemark::handover {

/// Inputs as `predict` takes them, and what it gives for them.
struct WorkedSample {
    Tensor input;
    Tensor output;
};

/// All that any export is made from.
struct Snapshot {
    /// Frozen. The next two are copies of its members.
    Model model;
    Frozen record;
    DataDescription description;
    /// Of one sample.
    Shape input;
    Weights weights;
    std::optional<WorkedSample> sample;
};

/// `data` may be null. Throws an InputError that names the file at fault.
Snapshot take_snapshot(const Recipe& recipe, const DataFacts* data, bool with_sample,
                       const Backend& backend);

}  // namespace tidemark::handover
