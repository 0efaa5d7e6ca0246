#pragma once

#include "engine/backends/cpu/simd/index.h"

// Work on whole rows: the channels of one position of a channels-last tensor.

namespace tidemark::cpu {

/// As ops::LayerNorm has it. Without a shift it is RMSNorm.
struct RowNorm {
    Index rows;
    Index size;
    float eps;
    const float* x;
    const float* scale;
    const float* shift;
    float* y;
};

void normalize_rows(const RowNorm& task);

/// As ops::LayerNormGrad has it, but it adds to the two sums. `dx` may lie on `dy`.
struct RowNormGradient {
    Index rows;
    Index size;
    float eps;
    bool rms;
    const float* dy;
    const float* x;
    const float* scale;
    float* dx;
    float* dscale;
    float* dshift;
};

void differentiate_rows(const RowNormGradient& task);

/// The two parts of a row's log-sum-exp. They stay apart, as their sum would round.
struct LogSum {
    float highest = 0;
    float log_sum = 0;
};

/// Raises `highest` to the row's own if that is more, and replaces each logit by its exponential
/// over that of the highest.
struct RowPowers {
    Index size;
    float* row;
    float* highest;
    float* sum;
};

void exponentiate_row(const RowPowers& task);

/// Replaces logits by their softmax times `total`.
struct RowSoftmax {
    Index size;
    float* row;
    float total;
    LogSum* found;
};

void softmax_row(const RowSoftmax& task);

}  // namespace tidemark::cpu
