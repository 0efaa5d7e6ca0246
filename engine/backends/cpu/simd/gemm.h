#pragma once

#include "engine/backends/cpu/simd/index.h"

namespace tidemark::cpu {

/// A row-major matrix or, if `transposed`, the transpose of one.
struct Matrix {
    const float* data = nullptr;
    Index stride = 0;
    bool transposed = false;

    Matrix from(Index row, Index column) const {
        return {data + (transposed ? column * stride + row : row * stride + column), stride,
                transposed};
    }
};

/// c = a b + bias, for matrices that are too large for the caches. Unlike a Product it copies
/// blocks of both factors to where they lie together. Each sum's order depends on `inner` alone.
struct Gemm {
    /// The sizes of those blocks, at most: b's stays in the second cache, and a strip of a's in the
    /// first.
    static constexpr Index block_rows = 48;
    static constexpr Index block_inner = 256;
    static constexpr Index block_columns = 256;
    static constexpr Index work_floats =
        block_inner * block_columns + (block_rows + 1) * padded_stride(block_inner);

    Index rows = 0;
    Index inner = 0;
    Index columns = 0;
    Matrix a;
    Matrix b;
    float* c = nullptr;
    Index c_stride = 0;
    /// One row, or null.
    const float* bias = nullptr;
    /// In place of that: a matrix with c's stride, which may be c.
    const float* addend = nullptr;
    float* work = nullptr;
};

/// Null stays null.
constexpr const float* offset_by(const float* data, Index count) {
    return data == nullptr ? nullptr : data + count;
}

void gemm(const Gemm& task);

}  // namespace tidemark::cpu
