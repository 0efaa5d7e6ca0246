#pragma once

#include "engine/ir/ops/common.h"

namespace tidemark::ops {

/// (logits [N, C, ...], classes [N, ...]) -> [1]: the mean over samples and positions, each weighed
/// as its class is.
struct CrossEntropy {
    static constexpr std::string_view name = "cross_entropy";
    /// The share of the target that is spread evenly over all classes.
    float smoothing = 0;
    /// One for each class; or none, for all alike.
    std::vector<float> weights;

    float weight(std::int64_t label) const { return weights.empty() ? 1 : weights[label]; }
    Types infer(const Types& in) const;
    void differentiate(Backward& back) const;
    auto operator<=>(const CrossEntropy&) const = default;
};

/// (logits, classes, dloss) -> dlogits.
struct CrossEntropyGrad {
    static constexpr std::string_view name = "cross_entropy_grad";
    CrossEntropy loss;

    Types infer(const Types& in) const;
    auto operator<=>(const CrossEntropyGrad&) const = default;
};

/// (logits, classes) -> ([1], sums [2, C]): 1 minus the mean over classes of the soft Dice score.
/// `sums` has the numerator, then the denominator, of each class's score over the whole batch.
struct Dice {
    static constexpr std::string_view name = "dice";
    static constexpr double smoothing = 1e-5;

    static Types infer(const Types& in);
    static void differentiate(Backward& back);
    auto operator<=>(const Dice&) const = default;
};

/// (logits, classes, sums, dloss) -> dlogits.
struct DiceGrad {
    static constexpr std::string_view name = "dice_grad";

    static Types infer(const Types& in);
    auto operator<=>(const DiceGrad&) const = default;
};

enum class Distance {
    squared,
    absolute,
    logistic,  ///< binary cross-entropy on logits
};

/// (prediction, target) -> [1]: the mean over all elements.
struct MeanDistance {
    static constexpr std::string_view name = "mean_distance";
    Distance distance = Distance::squared;

    static Types infer(const Types& in);
    void differentiate(Backward& back) const;
    auto operator<=>(const MeanDistance&) const = default;
};

/// (prediction, target, dloss) -> dprediction.
struct MeanDistanceGrad {
    static constexpr std::string_view name = "mean_distance_grad";
    Distance distance = Distance::squared;

    static Types infer(const Types& in);
    auto operator<=>(const MeanDistanceGrad&) const = default;
};

/// The type of the classes that go with logits of this shape.
TensorType classes_for(Shape logits);

}  // namespace tidemark::ops
