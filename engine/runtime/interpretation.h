#pragma once

#include "engine/blocks/context.h"
#include "engine/ir/tensor.h"
#include "engine/model/model.h"

namespace tidemark {

/// What a model's output means, which its loss decides.
struct Interpretation {
    /// `known` are the classes' names, unless the model records its own.
    Interpretation(const Model& model, std::vector<std::string> known);

    /// Shaped as the output: probabilities for a cross-entropy, and else the values themselves.
    Tensor scores(Tensor output) const;
    /// Whether a sample, or each of its positions, gets exactly one class. A single logit decides
    /// between two.
    bool picks_one(const Shape& output) const;
    /// The class at each position, without a channel axis; no elements unless picks_one().
    Tensor labels(const Tensor& output) const;
    /// The probability of the class that a sample without positions gets.
    float confidence(const Tensor& output) const;
    /// For each class that labels() may give or, without any, for each channel. One without a name
    /// has
    /// its number.
    std::vector<std::string> names(const Shape& output) const;

    Targets targets = Targets::values;
    std::vector<std::string> classes;
};

}  // namespace tidemark
