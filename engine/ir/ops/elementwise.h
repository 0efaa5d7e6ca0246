#pragma once

#include "engine/ir/ops/common.h"

namespace tidemark::ops {

enum class Function { relu, relu6, leaky_relu, gelu, silu, sigmoid, tanh };

constexpr float leaky_relu_slope = 0.01f;

/// Whether the derivative can be had from the function's output, which spares keeping its input.
constexpr bool derives_from_output(Function function) {
    return function != Function::gelu && function != Function::silu;
}

/// (x) -> y.
struct Activate {
    static constexpr std::string_view name = "activate";
    static constexpr std::array<std::size_t, 1> reusable{0};
    Function function = Function::relu;

    static Types infer(const Types& in);
    void differentiate(Backward& back) const;
    auto operator<=>(const Activate&) const = default;
};

/// (dy, y) -> dx, or (dy, x) -> dx for a function that does not derive from its output.
struct ActivateGrad {
    static constexpr std::string_view name = "activate_grad";
    static constexpr std::array<std::size_t, 1> reusable{0};
    Function function = Function::relu;

    static Types infer(const Types& in);
    auto operator<=>(const ActivateGrad&) const = default;
};

/// (a, b) -> a + b.
struct Add {
    static constexpr std::string_view name = "add";
    static constexpr std::array<std::size_t, 2> reusable{0, 1};

    static Types infer(const Types& in);
    static void differentiate(Backward& back);
    auto operator<=>(const Add&) const = default;
};

/// () -> a tensor with one value throughout.
struct Fill {
    static constexpr std::string_view name = "fill";
    Shape shape;
    float value = 0;

    Types infer(const Types& in) const;
    auto operator<=>(const Fill&) const = default;
};

}  // namespace tidemark::ops
