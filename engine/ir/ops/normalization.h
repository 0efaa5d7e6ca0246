#pragma once

#include "engine/ir/ops/common.h"

namespace tidemark::ops {

/// (x, scale, shift) -> (y, mean, variance), with the batch's own mean and biased variance.
struct BatchNorm {
    static constexpr std::string_view name = "batch_norm";
    static constexpr OpTraits traits{.batch_reductions = {1, 2}};
    static constexpr auto flops = flops_per_element<>;
    float eps = 1e-5f;

    static Types infer(const Types& in);
    void differentiate(Backward& back) const;
    std::vector<ValueId> decompose(Builder& builder, std::span<const ValueId> in) const;
    auto operator<=>(const BatchNorm&) const = default;
};

/// (x) -> (mean, variance): of each channel over the batch and all positions, the variance biased.
struct Moments {
    static constexpr std::string_view name = "moments";
    static constexpr OpTraits traits{.batch_reductions = {0, 1}};
    static constexpr auto flops = flops_per_element<>;

    static Types infer(const Types& in);
    auto operator<=>(const Moments&) const = default;
};

/// (x, scale, shift, mean, variance) -> y, with statistics that are already known.
struct Normalize {
    static constexpr std::string_view name = "normalize";
    static constexpr OpTraits traits{.in_place = {0}, .cheap_to_recompute = true};
    static constexpr auto flops = flops_per_element<>;
    float eps = 1e-5f;

    static Types infer(const Types& in);
    /// Of x alone: only a frozen batch norm trains on this op.
    void differentiate(Backward& back) const;
    auto operator<=>(const Normalize&) const = default;
};

/// (dy, x, mean, variance) -> (dscale, dshift).
struct BatchNormWeightGrad {
    static constexpr std::string_view name = "batch_norm_weight_grad";
    static constexpr OpTraits traits{.batch_reductions = {0, 1}};
    static constexpr auto flops = flops_per_element<>;
    float eps = 1e-5f;

    static Types infer(const Types& in);
    auto operator<=>(const BatchNormWeightGrad&) const = default;
};

/// (dy, x, scale, mean, variance, dscale, dshift) -> dx.
struct BatchNormGrad {
    static constexpr std::string_view name = "batch_norm_grad";
    static constexpr OpTraits traits{.in_place = {0}};
    static constexpr auto flops = flops_per_element<>;
    float eps = 1e-5f;

    static Types infer(const Types& in);
    auto operator<=>(const BatchNormGrad&) const = default;
};

/// (running, observed): running += momentum * (factor * observed - running).
/// It is apart from BatchNorm so that running that op again has no side effect.
struct MovingAverage {
    static constexpr std::string_view name = "moving_average";
    static constexpr OpTraits traits{};
    static constexpr auto flops = flops_per_element<>;
    float momentum = 0.1f;
    float factor = 1;

    static Types infer(const Types& in);
    auto operator<=>(const MovingAverage&) const = default;
};

/// (x, scale, shift) -> (y, mean, variance), the last two as [N, groups].
struct GroupNorm {
    static constexpr std::string_view name = "group_norm";
    static constexpr OpTraits traits{.cheap_to_recompute = true};
    static constexpr auto flops = flops_per_element<>;
    std::int64_t groups = 1;
    float eps = 1e-5f;

    Types infer(const Types& in) const;
    void differentiate(Backward& back) const;
    auto operator<=>(const GroupNorm&) const = default;
};

/// (dy, x, scale, mean, variance) -> (dx, dscale, dshift).
struct GroupNormGrad {
    static constexpr std::string_view name = "group_norm_grad";
    static constexpr OpTraits traits{.in_place = {0}, .batch_reductions = {1, 2}};
    static constexpr auto flops = flops_per_element<>;
    std::int64_t groups = 1;
    float eps = 1e-5f;

    Types infer(const Types& in) const;
    auto operator<=>(const GroupNormGrad&) const = default;
};

}  // namespace tidemark::ops
