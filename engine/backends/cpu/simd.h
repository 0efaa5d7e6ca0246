#pragma once

#include <cstdint>

namespace tidemark::cpu {

// Single-threaded pieces of kernels, in the widest vectors that the processor has. They allocate
// nothing.

struct MatrixView {
    const float* data = nullptr;
    std::int64_t row_stride = 0;
    std::int64_t column_stride = 1;
};

/// c += a b, where a is [rows, inner] and b is [inner, columns].
struct Product {
    MatrixView a;
    MatrixView b;
    float* c = nullptr;
    std::int64_t c_row_stride = 0;
    std::int64_t rows = 0;
    std::int64_t inner = 0;
    std::int64_t columns = 0;
};

void accumulate_product(const Product& product);

/// One position of one LSTM sequence. `gates` holds 4 * size values, and the others `size`.
struct LstmForward {
    std::int64_t size = 0;
    /// Comes in before the gates' functions and goes out after them.
    float* gates = nullptr;
    const float* cell_before = nullptr;
    float* cell = nullptr;
    float* hidden = nullptr;
};

void step_forward(const LstmForward& step);

struct LstmBackward {
    std::int64_t size = 0;
    const float* gates = nullptr;
    const float* cell_before = nullptr;
    const float* cell = nullptr;
    /// The hidden state's gradient from the output, and from the next position.
    const float* dhidden = nullptr;
    const float* dhidden_carried = nullptr;
    /// Comes in from the next position and goes out to the one before.
    float* dcell = nullptr;
    /// May be `gates`.
    float* ddrive = nullptr;
    float* hidden = nullptr;
};

void step_backward(const LstmBackward& step);

}  // namespace tidemark::cpu
