#pragma once

#include "engine/backends/cuda/kernels/updates.h"

namespace tidemark::cuda {

/// Moves the variance of each row, or of each column, towards its mean squared gradient.
struct AdafactorVariances {
    using Sum = float;

    Out variances;
    In gradient;
    In rates;
    ops::Matrices<Index> matrices;
    bool are_rows;

    TIDEMARK_DEVICE Sum operator()(Index line, Index place) const {
        const Index i = are_rows ? matrices.start_of_row(line) + place * matrices.column_stride
                                 : matrices.start_of_column(line) + place * matrices.row_stride;
        const float slope = rates[ops::rates::gradient_scale] * gradient[i];
        return slope * slope;
    }
    TIDEMARK_DEVICE void finish(Index line, Sum sum) const {
        constexpr float decay = ops::AdafactorUpdate::decay;
        const float mean = sum / static_cast<float>(are_rows ? matrices.columns : matrices.rows);
        if (!is_halted(rates)) {
            variances[line] += std::pow(rates[ops::rates::step], decay) * (mean - variances[line]);
        }
    }
};

/// The mean of each matrix's rows.
struct AdafactorMeans {
    using Sum = float;

    In rows;
    Out means;
    ops::Matrices<Index> matrices;

    TIDEMARK_DEVICE Sum operator()(Index matrix, Index place) const {
        return rows[matrices.line(matrix, place, matrices.rows)];
    }
    TIDEMARK_DEVICE void finish(Index matrix, Sum sum) const {
        constexpr float eps = ops::AdafactorUpdate::eps;
        means[matrix] = std::max(sum / static_cast<float>(matrices.rows), eps);
    }
};

/// Each gradient over the root of its variance.
struct AdafactorDirection {
    In gradient;
    In rates;
    In rows;
    /// These two are null for a vector, whose elements each are a row.
    In columns;
    In means;
    ops::Matrices<Index> x;

    TIDEMARK_DEVICE float operator()(Index i) const {
        constexpr float eps = ops::AdafactorUpdate::eps;
        const Index matrix = x.matrix_of(i, x.rows * x.columns);
        float variance = rows[x.line(matrix, i / x.row_stride % x.rows, x.rows)];
        if (!columns.is_null()) {
            variance = variance / means[matrix] *
                       columns[x.line(matrix, i / x.column_stride % x.columns, x.columns)];
        }
        return rates[ops::rates::gradient_scale] * gradient[i] / std::max(std::sqrt(variance), eps);
    }
};

/// How far the weight goes in that direction, from the sizes of both.
struct AdafactorStride {
    using Sum = Pair;

    In weight;
    AdafactorDirection direction;
    Out stride;
    float rate_factor;
    float count;

    TIDEMARK_DEVICE Sum operator()(Index /*result*/, Index i) const {
        const float update = direction(i);
        return {weight[i] * weight[i], update * update};
    }
    TIDEMARK_DEVICE void finish(Index /*result*/, Sum sum) const {
        constexpr float min_scale = ops::AdafactorUpdate::min_scale;
        const float relative = std::min(rate_factor * direction.rates[ops::rates::learning_rate],
                                        1 / std::sqrt(direction.rates[ops::rates::step]));
        stride[0] = std::max(std::sqrt(sum.first / count), min_scale) * relative /
                    std::max(std::sqrt(sum.second / count), 1.0f);
    }
};

struct AdafactorUpdate {
    Out weight;
    AdafactorDirection direction;
    In stride;
    ops::AdafactorUpdate op;

    TIDEMARK_DEVICE void operator()(Index i) const {
        if (const In rates = direction.rates; !is_halted(rates)) {
            const float shrink =
                1 - op.rate_factor * rates[ops::rates::learning_rate] * op.weight_decay;
            weight[i] = shrink * weight[i] - stride[0] * direction(i);
        }
    }
};

}  // namespace tidemark::cuda
