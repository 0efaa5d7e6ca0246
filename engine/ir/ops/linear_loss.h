#pragma once

#include <span>

#include "engine/ir/ops/loss.h"

namespace tidemark::ops {

/// (x, classes, weight[, bias]) -> ([1], sums, ...): a dense layer at each position and its
/// cross-entropy in one. Kernels take a few hundred rows at a time, so the logits never exist
/// whole, and give whatever else will be wanted of them at once.
struct LinearCrossEntropy {
    static constexpr std::string_view name = "linear_cross_entropy";

    /// The outputs after the loss and its sums.
    enum class Extra {
        /// Those of CompareClasses.
        comparison,
        /// The gradient of the sums' total along x.
        input_gradient,
        /// That, and those along the weight and any bias.
        gradients,
    };

    CrossEntropy loss;
    Extra extra = Extra::comparison;

    /// How many rows of logits a kernel holds.
    static std::int64_t rows_at_a_time(const Types& in);

    OpTraits traits() const;
    Types infer(const Types& in) const;
    double flops(const Types& in, const Types& out) const;
    void differentiate(Backward& back) const;
    std::vector<ValueId> decompose(Builder& builder, std::span<const ValueId> in) const;
    auto operator<=>(const LinearCrossEntropy&) const = default;
};

}  // namespace tidemark::ops
