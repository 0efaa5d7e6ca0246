#pragma once

#include <span>

#include "engine/ir/ops/common.h"

namespace tidemark::ops {

/// (x, scale, shift) -> y: the channels at each position standardised, then scaled and shifted.
struct LayerNorm {
    static constexpr std::string_view name = "layer_norm";
    static constexpr OpTraits traits{.cheap_to_recompute = true};
    static constexpr auto flops = flops_per_element<7>;

    float eps = 1e-5f;
    /// RMSNorm: it leaves the mean in, and takes no shift.
    bool rms = false;

    Types infer(const Types& in) const;
    void differentiate(Backward& back) const;
    std::vector<ValueId> decompose(Builder& builder, std::span<const ValueId> in) const;
    auto operator<=>(const LayerNorm&) const = default;
};

/// (dy, x, scale) -> (dx, dscale, dshift).
struct LayerNormGrad {
    static constexpr std::string_view name = "layer_norm_grad";
    static constexpr OpTraits traits{.in_place = {0}, .batch_reductions = {1, 2}};
    static constexpr auto flops = flops_per_element<14>;

    LayerNorm norm;

    static Types infer(const Types& in);
    std::vector<ValueId> decompose(Builder& builder, std::span<const ValueId> in) const;
    auto operator<=>(const LayerNormGrad&) const = default;
};

}  // namespace tidemark::ops
