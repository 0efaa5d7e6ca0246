#pragma once

#include "engine/ir/ops/common.h"

namespace tidemark::ops {

/// What changes from step to step reaches the updates as a tensor, so the program itself is fixed.
/// These are the places in it.
namespace rates {
constexpr std::size_t learning_rate = 0;
constexpr std::size_t mean_correction = 1;    ///< 1 - beta1^step
constexpr std::size_t square_correction = 2;  ///< 1 - beta2^step
constexpr std::size_t carry = 3;              ///< 0 for a step's first micro-batch, and then 1
constexpr std::size_t gradient_scale = 4;     ///< what the optimizers multiply a gradient by
constexpr std::size_t step = 5;               ///< from 1
constexpr std::int64_t count = 6;
}  // namespace rates

/// (sum, gradient, rates): sum = carry * sum + gradient.
struct Accumulate {
    static constexpr std::string_view name = "accumulate";
    static constexpr OpTraits traits{};
    static constexpr auto flops = flops_per_element<>;

    static Types infer(const Types& in);
    auto operator<=>(const Accumulate&) const = default;
};

/// (x[, sum]) -> [1]: the sum of the squares of x, added to any sum so far.
struct SquareSum {
    static constexpr std::string_view name = "square_sum";
    static constexpr OpTraits traits{};
    static constexpr auto flops = flops_per_element<>;

    static Types infer(const Types& in);
    auto operator<=>(const SquareSum&) const = default;
};

/// (rates, the gradients' sum of squares) -> rates, with the scale lowered to keep their scaled
/// length within the limit, as PyTorch's clip_grad_norm_ has it.
struct Clip {
    static constexpr std::string_view name = "clip";
    static constexpr OpTraits traits{};
    static constexpr auto flops = flops_per_element<>;
    static constexpr double eps = 1e-6;
    float limit = 1;

    static Types infer(const Types& in);
    auto operator<=>(const Clip&) const = default;
};

// Each optimizer is PyTorch's. Its `rate_factor` multiplies the learning rate for that one weight.

/// (weight[, velocity], gradient, rates). The velocity is there if the momentum is not 0.
struct SgdUpdate {
    static constexpr std::string_view name = "sgd_update";
    static constexpr OpTraits traits{};
    static constexpr auto flops = flops_per_element<>;
    float momentum = 0;
    float weight_decay = 0;
    float rate_factor = 1;

    Types infer(const Types& in) const;
    auto operator<=>(const SgdUpdate&) const = default;
};

/// (weight, mean, square, gradient, rates).
struct AdamUpdate {
    static constexpr std::string_view name = "adam_update";
    static constexpr OpTraits traits{};
    static constexpr auto flops = flops_per_element<>;
    static constexpr double beta1 = 0.9;
    static constexpr double beta2 = 0.999;
    static constexpr double eps = 1e-8;
    float weight_decay = 0;
    /// AdamW: the decay shrinks the weight itself instead of joining the gradient.
    bool decoupled = false;
    float rate_factor = 1;

    static Types infer(const Types& in);
    auto operator<=>(const AdamUpdate&) const = default;
};

/// (weight, rows, columns, gradient, rates), with the mean squared gradient along each of the last
/// two axes; or (weight, variance, gradient, rates) for a weight with one axis.
struct AdafactorUpdate {
    static constexpr std::string_view name = "adafactor_update";
    static constexpr OpTraits traits{};
    static constexpr auto flops = flops_per_element<4>;
    /// The variance takes in step^decay of each new gradient's square.
    static constexpr float decay = -0.8f;
    static constexpr float eps = 0x1p-23f;
    /// Steps are relative to the weight's root mean square, or to this if that is less.
    static constexpr float min_scale = 1e-3f;
    float weight_decay = 0;
    float rate_factor = 1;

    /// What it keeps for such a weight.
    static Types states_for(const TensorType& weight);
    static Types infer(const Types& in);
    auto operator<=>(const AdafactorUpdate&) const = default;
};

/// The matrices in a weight's last two axes, for a back end that keeps the channels last. A row or
/// a column is numbered by its place in Adafactor's state.
template <class Index>
struct Matrices {
    explicit Matrices(const Shape& weight)
        : rows(static_cast<Index>(weight[weight.size() - 2])),
          columns(static_cast<Index>(weight.back())),
          count(static_cast<Index>(element_count(weight) / rows / columns)),
          interleaved(static_cast<Index>(weight.size() > 3 ? weight[1] : 1)),
          row_stride(weight.size() == 3 ? 1 : columns * interleaved),
          column_stride(weight.size() == 3 ? rows : interleaved) {}

    /// The number of one of a matrix's `size` rows or columns, and the way back.
    constexpr Index line(Index matrix, Index place, Index size) const {
        return (matrix / interleaved * size + place) * interleaved + matrix % interleaved;
    }
    constexpr Index matrix_of(Index line, Index size) const {
        return line / interleaved / size * interleaved + line % interleaved;
    }
    constexpr Index place_of(Index line, Index size) const { return line / interleaved % size; }

    /// The first element of each.
    constexpr Index start_of_row(Index row) const {
        return line(matrix_of(row, rows), 0, rows * columns) + place_of(row, rows) * row_stride;
    }
    constexpr Index start_of_column(Index column) const {
        return line(matrix_of(column, columns), 0, rows * columns) +
               place_of(column, columns) * column_stride;
    }

    Index rows;
    Index columns;
    Index count;
    /// How many matrices take turns, element by element.
    Index interleaved;
    Index row_stride;
    Index column_stride;
};

}  // namespace tidemark::ops
