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
    Matrix turned() const { return {data, stride, !transposed}; }
};

/// c = a b + bias + addend, for matrices that are too large for the caches. Unlike a Product it
/// copies blocks of both factors to where they lie together. Each sum's order depends on `inner`
/// alone.
struct Gemm {
    /// The sizes of those blocks, at most: b's stays in the second cache, and a strip of a's in the
    /// first.
    static constexpr Index block_rows = 48;
    static constexpr Index block_inner = 256;
    static constexpr Index block_columns = 256;
    static constexpr Index strip_floats = (block_rows + 1) * padded_stride(block_inner);
    static constexpr Index work_floats = strip_floats + block_inner * block_columns;

    Index rows = 0;
    Index inner = 0;
    Index columns = 0;
    Matrix a;
    Matrix b;
    float* c = nullptr;
    Index c_stride = 0;
    /// One row, or null.
    const float* bias = nullptr;
    /// Laid out as c, and perhaps c itself; or null.
    const float* addend = nullptr;
    float* work = nullptr;
    /// In place of b: what pack_factor() has made of it. The work then needs only `strip_floats`.
    const float* packed = nullptr;
    PrefetchRange ahead;
};

/// Some rows of a factor b that many products share.
struct FactorRows {
    /// Of the whole factor.
    Index inner = 0;
    Index columns = 0;
    Index first = 0;
    Index count = 0;
    /// From the first of those rows on.
    Matrix from;
    float* packed = nullptr;
};

void pack_factor(const FactorRows& task);

/// The room for a packed factor.
constexpr Index packed_floats(Index inner, Index columns) {
    return inner * divide_up(columns, 2 * max_lanes) * 2 * max_lanes;
}

/// The least work that a product needs which is no larger than this one.
constexpr Index gemm_work_floats(Index inner, Index columns) {
    return Gemm::strip_floats +
           packed_floats(inner < Gemm::block_inner ? inner : Gemm::block_inner,
                         columns < Gemm::block_columns ? columns : Gemm::block_columns);
}

/// Null stays null.
constexpr const float* offset_by(const float* data, Index count) {
    return data == nullptr ? nullptr : data + count;
}

void gemm(const Gemm& task);

}  // namespace tidemark::cpu
