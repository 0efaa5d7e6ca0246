#pragma once

#include <cmath>
#include <vector>

#include "engine/ir/builder.h"
#include "engine/ir/ops/loss.h"
#include "engine/model/data_spec.h"

namespace tidemark {

/// What metrics make of a prediction. Each kind has its op in ir/ops/metrics.h.
enum class MetricKind {
    classes,  ///< one class for a sample, or for each of its positions
    labels,   ///< any number of them
    values,
    likelihood,  ///< a flow's loss for each sample. It takes no targets
};

/// How a prediction is compared with its targets.
struct Criterion {
    Targets targets = Targets::values;
    MetricKind metrics = MetricKind::values;
    /// These two are for classes.
    ops::CrossEntropy cross_entropy;
    bool adds_dice = false;
    /// For all other targets.
    ops::MeanDistance distance;
    /// What takes the distance's total to the user's units. A float could not hold every such one.
    double unit = 1;
    /// As the data's TargetSpec has them.
    std::vector<double> deviations;
    /// The log-odds above which a label, or the second of two classes, is predicted.
    float margin = 0;
    /// Under mixup, classes come as probabilities.
    bool is_mixed = false;
    /// What its loss counts for in the model's.
    float weight = 1;
    /// Whether there is a prediction for each token.
    bool follows_tokens = false;

    TensorType target_for(const Shape& prediction) const {
        return targets == Targets::classes && !is_mixed ? ops::classes_for(prediction)
                                                        : TensorType{prediction};
    }
};

inline float log_odds(double probability) {
    return static_cast<float>(std::log(probability / (1 - probability)));
}

struct LossValues {
    ValueId loss = 0;
    /// Those of its mean, and then of any Dice score.
    std::vector<ValueId> sums;
};

LossValues emit_loss(Builder& builder, const Criterion& criterion, ValueId prediction,
                     ValueId target);

/// The outputs of the metric's op. Errors in values have a column for each deviation at least.
std::vector<ValueId> emit_metrics(Builder& builder, const Criterion& criterion, ValueId prediction,
                                  ValueId target);

}  // namespace tidemark
