#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "engine/backends/reference/kernels.h"

namespace tidemark::reference {
namespace {

using ops::Function;

double normal_cdf(double x) {
    return std::erfc(-x / std::numbers::sqrt2) / 2;
}

/// What gelu_tanh takes the tanh of.
double cubic(double x) {
    return std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x);
}

double apply(Function function, double x) {
    switch (function) {
    case Function::relu:
        return std::max(x, 0.0);
    case Function::relu6:
        return std::clamp(x, 0.0, 6.0);
    case Function::leaky_relu:
        return x > 0 ? x : x * ops::leaky_relu_slope;
    case Function::gelu:
        return x * normal_cdf(x);
    case Function::silu:
        return x * sigmoid(x);
    case Function::sigmoid:
        return sigmoid(x);
    case Function::exp:
        return std::exp(x);
    case Function::rsqrt:
        return 1 / std::sqrt(x);
    case Function::gelu_tanh:
        return x * (1 + std::tanh(cubic(x))) / 2;
    case Function::hardswish:
        return x * apply(Function::hardsigmoid, x);
    case Function::hardsigmoid:
        return std::clamp(x + 3, 0.0, 6.0) / 6;
    case Function::log_abs:
        return std::log(std::abs(x));
    case Function::tanh:
        break;
    }
    return std::tanh(x);
}

/// `kept` is the function's output or its input, as derives_from_output() says.
double slope(Function function, double kept) {
    switch (function) {
    case Function::relu:
        return kept > 0 ? 1 : 0;
    case Function::relu6:
        return kept > 0 && kept < 6 ? 1 : 0;
    case Function::leaky_relu:
        return kept > 0 ? 1 : ops::leaky_relu_slope;
    case Function::gelu:
        return normal_cdf(kept) +
               kept * std::exp(-kept * kept / 2) / std::sqrt(2 * std::numbers::pi);
    case Function::silu:
        return sigmoid(kept) * (1 + kept * (1 - sigmoid(kept)));
    case Function::sigmoid:
        return kept * (1 - kept);
    case Function::exp:
        return kept;
    case Function::rsqrt:
        return -kept * kept * kept / 2;
    case Function::gelu_tanh:
        return (1 + std::tanh(cubic(kept))) / 2 + kept / 2 / std::pow(std::cosh(cubic(kept)), 2) *
                                                      std::sqrt(2 / std::numbers::pi) *
                                                      (1 + 3 * 0.044715 * kept * kept);
    case Function::hardswish:
        return std::abs(kept) < 3 ? kept / 3 + 0.5 : static_cast<double>(kept > 0);
    case Function::hardsigmoid:
        return kept > 0 && kept < 1 ? 1.0 / 6 : 0;
    case Function::log_abs:
        return 1 / kept;
    case Function::tanh:
        break;
    }
    return 1 - kept * kept;
}

}  // namespace

void compute(const ops::Activate& op, Call& call) {
    std::ranges::transform(call.input(0), call.output().begin(),
                           [&](float x) { return static_cast<float>(apply(op.function, x)); });
}

void compute(const ops::ActivateGrad& op, Call& call) {
    std::ranges::transform(
        call.input(0), call.input(1), call.output().begin(),
        [&](float dy, float kept) { return static_cast<float>(dy * slope(op.function, kept)); });
}

void compute(const ops::Arithmetic& op, Call& call) {
    std::ranges::transform(call.input(0), call.input(1), call.output().begin(),
                           [&](float a, float b) {
                               switch (op.operation) {
                               case ops::Operation::add:
                                   return a + b;
                               case ops::Operation::subtract:
                                   return a - b;
                               case ops::Operation::multiply:
                                   return a * b;
                               case ops::Operation::divide:
                                   break;
                               }
                               return a / b;
                           });
}

void compute(const ops::Rescale& op, Call& call) {
    std::ranges::transform(call.input(0), call.output().begin(),
                           [&](float x) { return op.factor * x + op.offset; });
}

void compute(const ops::Dropout& op, Call& call) {
    const Extent x(call.in[0].shape());
    const ops::DropoutMask mask(op, call.in[1].integers().data(), x.channels * x.positions);
    for (std::size_t place = 0; place < call.output().size(); ++place) {
        const Shape at = index_at(place, {x.batch, x.channels, x.positions});
        call.output()[place] =
            call.input(0)[place] * mask((at[0] * x.positions + at[2]) * x.channels + at[1]);
    }
}

void compute(const ops::AddBias& /*op*/, Call& call) {
    const Extent x(call.in[0].shape());
    for (std::size_t place = 0; place < call.output().size(); ++place) {
        call.output()[place] = call.input(0)[place] + call.input(1)[channel_of(place, x)];
    }
}

void compute(const ops::Cast& op, Call& call) {
    std::vector<std::uint16_t> halves(call.in[0].type().elements());
    if (op.to == DType::f32) {
        std::ranges::copy(call.in[0].bytes(), std::as_writable_bytes(std::span(halves)).begin());
        std::ranges::transform(halves, call.output().begin(), [](std::uint32_t bits) {
            return std::bit_cast<float>(bits << 16U);
        });
        return;
    }
    std::ranges::transform(call.input(0), halves.begin(), [](float x) {
        int exponent = 0;
        const float fraction = std::frexp(x, &exponent);
        const float rounded = std::ldexp(std::nearbyint(fraction * 256), exponent - 8);
        return static_cast<std::uint16_t>(std::bit_cast<std::uint32_t>(rounded) >> 16U);
    });
    std::ranges::copy(std::as_bytes(std::span(halves)), call.out[0].bytes().begin());
}

void compute(const ops::Fill& op, Call& call) {
    std::ranges::fill(call.output(), op.value);
}

}  // namespace tidemark::reference
