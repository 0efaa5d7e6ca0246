#pragma once

#include "engine/backends/cpu/simd/index.h"

namespace tidemark::cpu {

/// c = a b + bias + addend, where a is [rows, inner] and b is [inner, columns].
struct Product {
    Index rows = 0;
    Index inner = 0;
    Index columns = 0;
    const float* a = nullptr;
    Index a_row_stride = 0;
    Index a_column_stride = 1;
    const float* b = nullptr;
    Index b_stride = 0;
    float* c = nullptr;
    Index c_stride = 0;
    /// One row, or null.
    const float* bias = nullptr;
    /// Laid out as c, and perhaps c itself; or null.
    const float* addend = nullptr;

    /// How many such products there are, and how far each one's matrices lie from the last one's.
    Index count = 1;
    Index a_step = 0;
    Index b_step = 0;
    Index c_step = 0;

    PrefetchRange ahead;
};

void multiply(const Product& task);

/// to[column][row] = from[row][column].
struct Transposition {
    Index rows = 0;
    Index columns = 0;
    const float* from = nullptr;
    Index from_stride = 0;
    float* to = nullptr;
    Index to_stride = 0;
};

void transpose(const Transposition& task);

/// Floats in the vectors that are in use.
Index vector_lanes();

}  // namespace tidemark::cpu
