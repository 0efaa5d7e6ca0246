#pragma once

#include "engine/ir/ops/common.h"
#include "engine/ir/window.h"

namespace tidemark::ops {

/// (x) -> y. Padding never wins.
struct MaxPool {
    static constexpr std::string_view name = "max_pool";
    static constexpr OpTraits traits{.preserves_range = true};
    static constexpr auto flops = flops_per_element<>;
    Window window;

    Types infer(const Types& in) const;
    void differentiate(Backward& back) const;
    auto operator<=>(const MaxPool&) const = default;
};

/// (dy, x) -> dx. Of equal values in a window, the first gets the gradient.
struct MaxPoolGrad {
    static constexpr std::string_view name = "max_pool_grad";
    static constexpr OpTraits traits{};
    static constexpr auto flops = flops_per_element<>;
    Window window;

    Types infer(const Types& in) const;
    auto operator<=>(const MaxPoolGrad&) const = default;
};

/// (x) -> y.
struct AvgPool {
    static constexpr std::string_view name = "avg_pool";
    static constexpr OpTraits traits{.preserves_range = true};
    static constexpr auto flops = flops_per_element<>;
    Window window;
    /// As zeros; or else each mean is over the input's own values.
    bool counts_padding = true;

    Types infer(const Types& in) const;
    void differentiate(Backward& back) const;
    auto operator<=>(const AvgPool&) const = default;
};

/// (dy) -> dx.
struct AvgPoolGrad {
    static constexpr std::string_view name = "avg_pool_grad";
    static constexpr OpTraits traits{};
    static constexpr auto flops = flops_per_element<>;
    AvgPool pool;
    Shape input_shape;

    Types infer(const Types& in) const;
    auto operator<=>(const AvgPoolGrad&) const = default;
};

/// (x) -> [N, C]: the mean over all positions.
struct SpatialMean {
    static constexpr std::string_view name = "spatial_mean";
    static constexpr OpTraits traits{.preserves_range = true};
    static constexpr auto flops = flops_per_element<>;

    static Types infer(const Types& in);
    static void differentiate(Backward& back);
    auto operator<=>(const SpatialMean&) const = default;
};

/// (dy) -> dx.
struct SpatialMeanGrad {
    static constexpr std::string_view name = "spatial_mean_grad";
    static constexpr OpTraits traits{};
    static constexpr auto flops = flops_per_element<>;
    Shape input_shape;

    Types infer(const Types& in) const;
    auto operator<=>(const SpatialMeanGrad&) const = default;
};

/// (x) -> y, larger by a whole factor along each spatial axis.
struct Upsample {
    static constexpr std::string_view name = "upsample";
    static constexpr OpTraits traits{.preserves_range = true};
    static constexpr auto flops = flops_per_element<>;
    Shape scale;
    /// Interpolates between centres, as PyTorch does without aligned corners; or else repeats.
    bool linear = false;

    Types infer(const Types& in) const;
    void differentiate(Backward& back) const;
    auto operator<=>(const Upsample&) const = default;
};

/// (dy) -> dx.
struct UpsampleGrad {
    static constexpr std::string_view name = "upsample_grad";
    static constexpr OpTraits traits{};
    static constexpr auto flops = flops_per_element<>;
    Upsample upsample;
    Shape input_shape;

    Types infer(const Types& in) const;
    auto operator<=>(const UpsampleGrad&) const = default;
};

}  // namespace tidemark::ops
