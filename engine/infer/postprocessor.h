#pragma once

#include "engine/blocks/context.h"
#include "engine/ir/tensor.h"
#include "engine/model/model.h"

namespace tidemark {

/// The class at each position of a sample: the first of its highest channels. With one channel, or
/// two, it is 1 where that channel, or the second's lead, is above the margin.
Tensor pick_classes(const Tensor& sample, float margin);

/// What a model's output means, which its loss decides.
struct Postprocessor {
    /// `known` describes the data, unless the model records its own description. It is of the
    /// output block with that id, or else of the first.
    Postprocessor(const Model& model, const DataDescription& known, std::string_view id = {});

    /// The model's answer, element by element: values in the user's units, and else the logits or,
    /// if the output block says so, their probabilities. Its shape is presentation.shape_for()'s.
    std::vector<double> values(const Tensor& output) const;
    /// Undoes the targets' standardisation.
    std::vector<double> in_users_units(const Tensor& output) const;
    /// Whether the network gives standardised values, which target_normalization undoes.
    bool scales_back() const {
        return targets == Targets::values && !target_normalization.mean.empty();
    }
    /// Shaped as the output: probabilities for a cross-entropy, and else those values, rounded.
    Tensor scores(Tensor output) const;
    /// Whether a sample, or each of its positions, gets exactly one class. A single logit decides
    /// between two.
    bool picks_one(const Shape& output) const;
    /// The class at each position, without a channel axis; no elements unless picks_one().
    Tensor labels(const Tensor& output) const;
    /// The probability of the class that a sample without positions gets.
    float confidence(const Tensor& output) const;
    /// For each class that labels() may give or, without any, for each channel. One without a name
    /// has its number.
    std::vector<std::string> names(const Shape& output) const;

    Targets targets = Targets::values;
    std::vector<std::string> classes;
    Normalization target_normalization;
    OutputFormat output_format;
    /// As the criterion's.
    float margin = 0;
    /// The names of a table's targets, if it has several.
    std::vector<std::string> columns;
};

}  // namespace tidemark
