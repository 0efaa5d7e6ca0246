#pragma once

#include <cmath>
#include <numbers>

#include "engine/backends/cuda/kernels/grid.h"
#include "engine/ir/ops/elementwise.h"

namespace tidemark::cuda {

TIDEMARK_DEVICE inline float sigmoid(float x) {
    return 1 / (1 + std::exp(-x));
}

TIDEMARK_DEVICE inline float normal_cdf(float x) {
    return std::erfc(-x / std::numbers::sqrt2_v<float>) / 2;
}

TIDEMARK_DEVICE inline float gelu_tanh_gate(float x) {
    return sigmoid(x * (ops::gelu_tanh_linear + ops::gelu_tanh_cubic * x * x));
}

TIDEMARK_DEVICE inline float hard_sigmoid(float x) {
    return x < -3 ? 0 : std::min(x + 3, 6.0f) / 6;
}

/// NaN stays NaN, so that a divergence shows.
TIDEMARK_DEVICE inline float activation(ops::Function function, float x) {
    switch (function) {
    case ops::Function::relu:
        return x < 0 ? 0 : x;
    case ops::Function::relu6:
        return x < 0 ? 0 : std::min(x, 6.0f);
    case ops::Function::leaky_relu:
        return x > 0 ? x : x * ops::leaky_relu_slope;
    case ops::Function::gelu:
        return x * normal_cdf(x);
    case ops::Function::silu:
        return x * sigmoid(x);
    case ops::Function::sigmoid:
        return sigmoid(x);
    case ops::Function::exp:
        return std::exp(x);
    case ops::Function::rsqrt:
        return 1 / std::sqrt(x);
    case ops::Function::gelu_tanh:
        return x * gelu_tanh_gate(x);
    case ops::Function::hardswish:
        return x * hard_sigmoid(x);
    case ops::Function::hardsigmoid:
        return hard_sigmoid(x);
    case ops::Function::log_abs:
        return std::log(std::abs(x));
    case ops::Function::tanh:
        break;
    }
    return std::tanh(x);
}

/// `kept` is the function's output or its input, as ops::derives_from_output() says.
TIDEMARK_DEVICE inline float activation_slope(ops::Function function, float kept) {
    constexpr float density_at_zero =
        std::numbers::inv_sqrtpi_v<float> / std::numbers::sqrt2_v<float>;
    switch (function) {
    case ops::Function::relu:
        return kept > 0 ? 1 : 0;
    case ops::Function::relu6:
        return kept > 0 && kept < 6 ? 1 : 0;
    case ops::Function::leaky_relu:
        return kept > 0 ? 1 : ops::leaky_relu_slope;
    case ops::Function::gelu:
        return normal_cdf(kept) + kept * density_at_zero * std::exp(-kept * kept / 2);
    case ops::Function::silu:
        return sigmoid(kept) * (1 + kept * (1 - sigmoid(kept)));
    case ops::Function::sigmoid:
        return kept * (1 - kept);
    case ops::Function::exp:
        return kept;
    case ops::Function::rsqrt:
        return -kept * kept * kept / 2;
    case ops::Function::gelu_tanh:
        return gelu_tanh_gate(kept) *
               (1 + gelu_tanh_gate(-kept) * kept *
                        (ops::gelu_tanh_linear + 3 * ops::gelu_tanh_cubic * kept * kept));
    case ops::Function::hardswish:
        return std::abs(kept) < 3 ? kept / 3 + 0.5f : static_cast<float>(kept > 0);
    case ops::Function::hardsigmoid:
        return kept > 0 && kept < 1 ? 1.0f / 6 : 0;
    case ops::Function::log_abs:
        return 1 / kept;
    case ops::Function::tanh:
        break;
    }
    return 1 - kept * kept;
}

}  // namespace tidemark::cuda
