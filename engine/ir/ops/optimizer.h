#pragma once

#include "engine/ir/ops/common.h"

namespace tidemark::ops {

/// What changes from step to step reaches the updates as a tensor, so the program itself is fixed.
/// These are the places in it.
namespace rates {
constexpr std::size_t learning_rate = 0;
constexpr std::size_t mean_correction = 1;    ///< 1 - beta1^step
constexpr std::size_t square_correction = 2;  ///< 1 - beta2^step
constexpr std::size_t carry = 3;              ///< 0 for a step's first micro-batch, and then 1
constexpr std::size_t gradient_scale = 4;     ///< what the optimizers multiply a gradient by
constexpr std::int64_t count = 5;
}  // namespace rates

/// (sum, gradient, rates): sum = carry * sum + gradient.
struct Accumulate {
    static constexpr std::string_view name = "accumulate";
    static constexpr OpTraits traits{};
    static constexpr auto flops = flops_per_element<>;

    static Types infer(const Types& in);
    auto operator<=>(const Accumulate&) const = default;
};

/// (x[, sum]) -> [1]: the sum of the squares of x, added to any sum so far.
struct SquareSum {
    static constexpr std::string_view name = "square_sum";
    static constexpr OpTraits traits{};
    static constexpr auto flops = flops_per_element<>;

    static Types infer(const Types& in);
    auto operator<=>(const SquareSum&) const = default;
};

/// (rates, the gradients' sum of squares) -> rates, with the scale lowered to keep their scaled
/// length within the limit, as PyTorch's clip_grad_norm_ has it.
struct Clip {
    static constexpr std::string_view name = "clip";
    static constexpr OpTraits traits{};
    static constexpr auto flops = flops_per_element<>;
    static constexpr double eps = 1e-6;
    float limit = 1;

    static Types infer(const Types& in);
    auto operator<=>(const Clip&) const = default;
};

/// (weight[, velocity], gradient, rates). The velocity is there if the momentum is not 0.
struct SgdUpdate {
    static constexpr std::string_view name = "sgd_update";
    static constexpr OpTraits traits{};
    static constexpr auto flops = flops_per_element<>;
    float momentum = 0;
    float weight_decay = 0;

    Types infer(const Types& in) const;
    auto operator<=>(const SgdUpdate&) const = default;
};

/// (weight, mean, square, gradient, rates).
struct AdamUpdate {
    static constexpr std::string_view name = "adam_update";
    static constexpr OpTraits traits{};
    static constexpr auto flops = flops_per_element<>;
    static constexpr double beta1 = 0.9;
    static constexpr double beta2 = 0.999;
    static constexpr double eps = 1e-8;
    float weight_decay = 0;
    /// AdamW: the decay shrinks the weight itself instead of joining the gradient.
    bool decoupled = false;

    static Types infer(const Types& in);
    auto operator<=>(const AdamUpdate&) const = default;
};

}  // namespace tidemark::ops
