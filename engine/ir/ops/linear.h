#pragma once

#include "engine/ir/ops/common.h"
#include "engine/ir/window.h"

namespace tidemark::ops {

/// (x, weight[, bias]) -> y. Cross-correlation, with the weight as [out, in / groups, kernel...].
struct Conv {
    static constexpr std::string_view name = "conv";
    Window window;
    std::int64_t groups = 1;

    Types infer(const Types& in) const;
    void differentiate(Backward& back) const;
    auto operator<=>(const Conv&) const = default;
};

/// (dy, weight) -> dx.
struct ConvInputGrad {
    static constexpr std::string_view name = "conv_input_grad";
    Conv conv;
    Shape input_shape;

    Types infer(const Types& in) const;
    auto operator<=>(const ConvInputGrad&) const = default;
};

/// (x, dy) -> dweight.
struct ConvWeightGrad {
    static constexpr std::string_view name = "conv_weight_grad";
    Conv conv;

    Types infer(const Types& in) const;
    auto operator<=>(const ConvWeightGrad&) const = default;
};

/// (a, b[, bias]) -> a b + bias, for two matrices and a row.
struct MatMul {
    static constexpr std::string_view name = "matmul";
    bool transpose_a = false;
    bool transpose_b = false;

    Types infer(const Types& in) const;
    void differentiate(Backward& back) const;
    auto operator<=>(const MatMul&) const = default;
};

/// (x) -> [C]: the sum over the batch and all positions.
struct ChannelSum {
    static constexpr std::string_view name = "channel_sum";

    static Types infer(const Types& in);
    auto operator<=>(const ChannelSum&) const = default;
};

}  // namespace tidemark::ops
