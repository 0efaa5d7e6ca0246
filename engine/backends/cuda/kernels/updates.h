#pragma once

#include <cmath>
#include <limits>

#include "engine/backends/cuda/kernels/grid.h"
#include "engine/ir/ops/optimizer.h"

namespace tidemark::cuda {

/// A learning rate of NaN tells the updates to leave all as it is.
struct HaltUnlessFinite {
    In loss;
    Out rates;

    TIDEMARK_DEVICE void operator()(Index /*index*/) const {
        if (!std::isfinite(loss[0])) {
            rates[ops::rates::learning_rate] = std::numeric_limits<float>::quiet_NaN();
        }
    }
};

TIDEMARK_DEVICE inline bool is_halted(In rates) {
    return std::isnan(rates[ops::rates::learning_rate]);
}

struct Accumulate {
    Out sum;
    In gradient;
    In rates;

    TIDEMARK_DEVICE void operator()(Index i) const {
        if (const float carry = rates[ops::rates::carry]; !is_halted(rates)) {
            sum[i] = (carry == 0 ? 0 : carry * sum[i]) + gradient[i];
        }
    }
};

struct SquareSum {
    using Sum = float;

    In x;
    /// Null for none.
    In so_far;
    Out total;

    TIDEMARK_DEVICE Sum operator()(Index /*result*/, Index i) const { return x[i] * x[i]; }
    TIDEMARK_DEVICE void finish(Index /*result*/, Sum sum) const {
        total[0] = sum + (so_far.is_null() ? 0 : so_far[0]);
    }
};

struct Clip {
    In rates;
    In squares;
    Out clipped;
    float limit;

    TIDEMARK_DEVICE void operator()(Index i) const {
        const float scale = rates[ops::rates::gradient_scale];
        const float length = scale * std::sqrt(squares[0]) + static_cast<float>(ops::Clip::eps);
        clipped[i] =
            i == ops::rates::gradient_scale ? scale * std::min(limit / length, 1.0f) : rates[i];
    }
};

struct SgdUpdate {
    Out weight;
    /// Not touched without momentum.
    Out velocity;
    In gradient;
    In rates;
    ops::SgdUpdate op;

    TIDEMARK_DEVICE void operator()(Index i) const {
        if (is_halted(rates)) {
            return;
        }
        float direction =
            rates[ops::rates::gradient_scale] * gradient[i] + op.weight_decay * weight[i];
        if (op.momentum != 0) {
            direction += op.momentum * velocity[i];
            velocity[i] = direction;
        }
        weight[i] -= op.rate_factor * rates[ops::rates::learning_rate] * direction;
    }
};

struct AdamUpdate {
    Out weight;
    Out mean;
    Out square;
    In gradient;
    In rates;
    ops::AdamUpdate op;

    TIDEMARK_DEVICE void operator()(Index i) const {
        if (is_halted(rates)) {
            return;
        }
        constexpr auto mean_pace = static_cast<float>(1 - ops::AdamUpdate::beta1);
        constexpr auto square_pace = static_cast<float>(1 - ops::AdamUpdate::beta2);
        constexpr auto eps = static_cast<float>(ops::AdamUpdate::eps);
        const float decay = op.weight_decay * weight[i];
        const float slope =
            rates[ops::rates::gradient_scale] * gradient[i] + (op.decoupled ? 0 : decay);
        const float first = mean[i] + mean_pace * (slope - mean[i]);
        const float second = square[i] + square_pace * (slope * slope - square[i]);
        const float direction = first / rates[ops::rates::mean_correction] /
                                (std::sqrt(second / rates[ops::rates::square_correction]) + eps);
        weight[i] -= op.rate_factor * rates[ops::rates::learning_rate] *
                     (direction + (op.decoupled ? decay : 0));
        mean[i] = first;
        square[i] = second;
    }
};

}  // namespace tidemark::cuda
