#pragma once

#include <cstring>

#include "engine/backends/cuda/kernels/activation.h"

namespace tidemark::cuda {

struct Activate {
    In x;
    Out y;
    ops::Function function;

    TIDEMARK_DEVICE void operator()(Index i) const { y[i] = activation(function, x[i]); }
};

struct ActivateGrad {
    In dy;
    In kept;
    Out dx;
    ops::Function function;

    TIDEMARK_DEVICE void operator()(Index i) const {
        dx[i] = dy[i] * activation_slope(function, kept[i]);
    }
};

struct Arithmetic {
    In a;
    In b;
    Out y;
    ops::Operation operation;

    TIDEMARK_DEVICE void operator()(Index i) const { y[i] = combine(a[i], b[i]); }
    TIDEMARK_DEVICE float combine(float left, float right) const {
        switch (operation) {
        case ops::Operation::add:
            return left + right;
        case ops::Operation::subtract:
            return left - right;
        case ops::Operation::multiply:
            return left * right;
        case ops::Operation::divide:
            break;
        }
        return left / right;
    }
};

struct Rescale {
    In x;
    Out y;
    ops::Rescale op;

    TIDEMARK_DEVICE void operator()(Index i) const { y[i] = op.factor * x[i] + op.offset; }
};

struct Dropout {
    In x;
    Integers key;
    Out y;
    ops::Dropout op;
    Index sample_size;

    TIDEMARK_DEVICE void operator()(Index i) const {
        const std::array<std::int32_t, ops::Dropout::key_size> words{key[0], key[1], key[2]};
        y[i] = x[i] * ops::DropoutMask(op, words.data(), sample_size)(i);
    }
};

struct ToBfloat16 {
    In x;
    Pointer<std::uint16_t> y;

    TIDEMARK_DEVICE void operator()(Index i) const {
        std::uint32_t bits = 0;
        std::memcpy(&bits, &x[i], sizeof bits);
        y[i] = ops::Cast::rounded(bits);
    }
};

struct FromBfloat16 {
    Pointer<const std::uint16_t> x;
    Out y;

    TIDEMARK_DEVICE void operator()(Index i) const {
        const std::uint32_t bits = std::uint32_t{x[i]} << 16U;
        std::memcpy(&y[i], &bits, sizeof bits);
    }
};

struct Fill {
    Out y;
    float value;

    TIDEMARK_DEVICE void operator()(Index i) const { y[i] = value; }
};

struct AddBias {
    In x;
    In bias;
    Out y;
    Index channels;
    float factor;

    TIDEMARK_DEVICE void operator()(Index i) const { y[i] = x[i] + factor * bias[i % channels]; }
};

/// Carries an op's own numbers to the device, inside a launch.
struct Constants {
    static constexpr Index capacity = 256;

    Out y;
    std::array<float, capacity> values;

    TIDEMARK_DEVICE void operator()(Index i) const { y[i] = values[i]; }
};

}  // namespace tidemark::cuda
