#pragma once

#include "engine/runtime/recipe.h"
#include "engine/runtime/scorer.h"

namespace tidemark {

/// How a model does on one split.
struct Evaluation {
    Split split = Split::validation;
    Metrics metrics;
    Coverage coverage;
    /// A name for each row of the confusion matrix and each Dice score. Empty for values.
    std::vector<std::string> classes;
    Confusion confusion;
    /// The worst first. Dataset::sample() and predict_sample() take their indices.
    std::vector<Mistake> mistakes;
};

Coverage coverage_of(const Dataset& data, Split split);

/// The data must be loaded with the settings of the recipe's model. Throws an InputError that names
/// the file at fault, or Stopped. The monitor counts pieces.
Evaluation evaluate(const Recipe& recipe, const Dataset& data, Split split, const Backend& backend,
                    const Monitor& monitor = {});

}  // namespace tidemark
