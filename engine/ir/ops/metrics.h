#pragma once

#include "engine/ir/ops/common.h"

namespace tidemark::ops {

// What an evaluation needs of a prediction, so that the logits stay on the device. None has a
// gradient. A negative target leaves its position out, as it does of the loss.

/// (logits, target) -> (predicted [N, ...], actual [N, ...], confidence [N]): the class at each
/// position, and the probability of the one that is predicted at a sample's first.
/// The target is classes, or else probabilities shaped as the logits, which then are a sigmoid's:
/// a single one decides between two classes. The first of equal highest values counts, and `actual`
/// is -1 where a position is left out.
struct CompareClasses {
    static constexpr std::string_view name = "compare_classes";
    static constexpr OpTraits traits{};
    static constexpr auto flops = flops_per_element<>;
    /// Of two classes, the second is predicted where its log-odds are above this.
    float margin = 0;

    static Types infer(const Types& in);
    auto operator<=>(const CompareClasses&) const = default;
};

/// (logits, probabilities) -> integers [N, C, 3]: counts over the positions, for labels that are
/// each present or not. One is predicted above a logit of `margin`, and present above a probability
/// of 0.5.
struct CountLabels {
    static constexpr std::string_view name = "count_labels";
    static constexpr OpTraits traits{};
    static constexpr auto flops = flops_per_element<>;

    /// The places on the last axis.
    static constexpr int true_positives = 0;
    static constexpr int errors = 1;
    static constexpr int scored = 2;
    static constexpr int count = 3;

    float margin = 0;

    static Types infer(const Types& in);
    auto operator<=>(const CountLabels&) const = default;
};

/// (prediction, target) -> [N, C]: the absolute differences, summed over the positions.
struct AbsoluteError {
    static constexpr std::string_view name = "absolute_error";
    static constexpr OpTraits traits{};
    static constexpr auto flops = flops_per_element<>;

    static Types infer(const Types& in);
    auto operator<=>(const AbsoluteError&) const = default;
};

}  // namespace tidemark::ops
