#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/ir/ops/common.h"

namespace tidemark::ops {

// A loss gives its value, and the sums that the value is made of. Its gradient reads only the sums,
// so a part of a batch that is given the whole batch's gets its share of the whole's gradient.
// Positions with a negative class are left out of all sums, and have no gradient.

/// The places in the sums of a loss that is a mean.
namespace sums {
constexpr std::size_t total = 0;
constexpr std::size_t weight = 1;  ///< what the total is divided by
/// What rounding those two to floats lost, or 0 from a back end that sums in floats. With them a
/// split's loss does not depend on which samples shared a batch.
constexpr std::size_t total_residual = 2;
constexpr std::size_t weight_residual = 3;
constexpr std::int64_t count = 4;

inline std::array<float, count> pack(double sum, double of) {
    const auto residual = [](double value) {
        const auto rounded = static_cast<float>(value);
        return std::isfinite(rounded) ? static_cast<float>(value - rounded) : 0;
    };
    return {static_cast<float>(sum), static_cast<float>(of), residual(sum), residual(of)};
}

/// A mean over nothing is 0.
template <class Number>
constexpr Number mean(Number sum, Number of) {
    return of > 0 ? sum / of : 0;
}
}  // namespace sums

/// (logits [N, C, ...], classes [N, ...]) -> ([1], sums): the mean over samples and positions, each
/// weighed as its class is. The target may instead be each class's probability, shaped as the
/// logits. As in PyTorch, the mean then divides by the count and not by the weights.
struct CrossEntropy {
    static constexpr std::string_view name = "cross_entropy";
    static constexpr OpTraits traits{.batch_reductions = {0, 1}};
    static constexpr auto flops = flops_per_element<>;
    /// The share of the target that is spread evenly over all classes.
    float smoothing = 0;
    /// One for each class; or none, for all alike.
    std::vector<float> weights;

    float weight(std::int64_t label) const {
        if (label < 0) {
            return 0;
        }
        return weights.empty() ? 1 : weights[label];
    }
    Types infer(const Types& in) const;
    void differentiate(Backward& back) const;
    auto operator<=>(const CrossEntropy&) const = default;
};

/// (logits, classes, sums, dloss) -> dlogits.
struct CrossEntropyGrad {
    static constexpr std::string_view name = "cross_entropy_grad";
    static constexpr OpTraits traits{};
    static constexpr auto flops = flops_per_element<>;
    CrossEntropy loss;

    Types infer(const Types& in) const;
    auto operator<=>(const CrossEntropyGrad&) const = default;
};

/// (logits, classes) -> ([1], sums [2, C]): 1 minus the mean over classes of the soft Dice score.
/// `sums` has the numerator, then the denominator, of each class's score, both with the smoothing.
struct Dice {
    static constexpr std::string_view name = "dice";
    static constexpr OpTraits traits{.batch_reductions = {0, 1}};
    static constexpr auto flops = flops_per_element<>;
    static constexpr double smoothing = 1e-5;

    static Types infer(const Types& in);
    static void differentiate(Backward& back);
    auto operator<=>(const Dice&) const = default;
};

/// (logits, classes, sums, dloss) -> dlogits.
struct DiceGrad {
    static constexpr std::string_view name = "dice_grad";
    static constexpr OpTraits traits{};
    static constexpr auto flops = flops_per_element<>;

    static Types infer(const Types& in);
    auto operator<=>(const DiceGrad&) const = default;
};

/// (the gradient of a mean's total, its sums, dloss) -> the gradient of the loss.
struct MeanGrad {
    static constexpr std::string_view name = "mean_grad";
    static constexpr OpTraits traits{.in_place = {0}};
    static constexpr auto flops = flops_per_element<>;

    static Types infer(const Types& in);
    auto operator<=>(const MeanGrad&) const = default;
};

enum class Distance {
    squared,
    absolute,
    logistic,    ///< binary cross-entropy on logits
    difference,  ///< with its sign, for a prediction that is a loss already
};

template <class Number>
Number distance_of(Distance distance, Number y, Number target) {
    switch (distance) {
    case Distance::squared:
        return (y - target) * (y - target);
    case Distance::absolute:
        return std::abs(y - target);
    case Distance::difference:
        return y - target;
    case Distance::logistic:
        break;
    }
    return std::max(y, Number{0}) - y * target + std::log1p(std::exp(-std::abs(y)));
}

/// Whether an element takes part: a negative probability marks one that is left out.
constexpr bool is_scored(Distance distance, float target) {
    return distance != Distance::logistic || !(target < 0);
}

/// (prediction, target) -> ([1], sums): the mean over all elements.
struct MeanDistance {
    static constexpr std::string_view name = "mean_distance";
    static constexpr OpTraits traits{.batch_reductions = {0, 1}};
    static constexpr auto flops = flops_per_element<>;
    Distance distance = Distance::squared;
    /// What a distance counts for in the total alone, for each of as many equal parts of a sample
    /// in PyTorch's order. None for 1. A logistic distance has none.
    std::vector<float> units;
    /// For a logistic distance, PyTorch's `pos_weight`: what a positive target counts for in each
    /// channel. None for 1.
    std::vector<float> positive_weights;

    /// How many elements in a row have the same unit, with the channel running fastest.
    std::int64_t unit_stride(const Shape& prediction) const;
    Types infer(const Types& in) const;
    void differentiate(Backward& back) const;
    auto operator<=>(const MeanDistance&) const = default;
};

/// (prediction, target, sums, dloss) -> dprediction.
struct MeanDistanceGrad {
    static constexpr std::string_view name = "mean_distance_grad";
    static constexpr OpTraits traits{};
    static constexpr auto flops = flops_per_element<>;
    Distance distance = Distance::squared;
    std::vector<float> positive_weights;

    static Types infer(const Types& in);
    auto operator<=>(const MeanDistanceGrad&) const = default;
};

/// The type of the classes that go with logits of this shape.
TensorType classes_for(Shape logits);

}  // namespace tidemark::ops
