#include <algorithm>
#include <cmath>

#include "engine/backends/cpu/kernels.h"
#include "engine/backends/cpu/parallel.h"

namespace tidemark::cpu {
namespace {

using Adafactor = ops::AdafactorUpdate;

/// One weight's operands, and what the step's rates come to.
struct AdafactorStep {
    AdafactorStep(const Adafactor& op, const Operands& operands, std::int64_t elements)
        : count(elements),
          weight(operands.input(0)),
          gradient(operands.input(operands.inputs.size() - 2)) {
        const float* rates = operands.input(operands.inputs.size() - 1);
        const float learning_rate = op.rate_factor * rates[ops::rates::learning_rate];
        scale = rates[ops::rates::gradient_scale];
        pace = std::pow(rates[ops::rates::step], Adafactor::decay);
        relative_stride = std::min(learning_rate, 1 / std::sqrt(rates[ops::rates::step]));
        shrink = 1 - learning_rate * op.weight_decay;
    }

    /// Moves a variance towards the mean square of that many gradients.
    void approach(float& variance, std::int64_t first, std::int64_t size,
                  std::int64_t stride) const {
        double sum = 0;
        for (std::int64_t place = 0; place < size; ++place) {
            const double slope = scale * gradient[first + place * stride];
            sum += slope * slope;
        }
        variance += pace * (static_cast<float>(sum / static_cast<double>(size)) - variance);
    }

    /// `walk(run, visit)` calls `visit(element, its variance)` along one of that many runs.
    template <class Walk>
    void apply(std::int64_t runs, const Walk& walk) const {
        const auto update = [this](std::int64_t i, float variance) {
            return scale * gradient[i] / std::max(std::sqrt(variance), Adafactor::eps);
        };
        const auto root_mean = [this](double squares) {
            return static_cast<float>(std::sqrt(squares / static_cast<double>(count)));
        };
        const double weights =
            parallel_sum(count, 1, [this](auto i) { return double{weight[i]} * weight[i]; });
        const double updates = parallel_sum(runs, count / runs, [&](std::int64_t run) {
            double sum = 0;
            walk(run,
                 [&](auto i, float variance) { sum += std::pow(double{update(i, variance)}, 2); });
            return sum;
        });
        const float stride = std::max(root_mean(weights), Adafactor::min_scale) * relative_stride /
                             std::max(root_mean(updates), 1.0f);
        parallel_for(runs, count / runs, [&](std::int64_t run) {
            walk(run, [&](auto i, float variance) {
                weight[i] = shrink * weight[i] - stride * update(i, variance);
            });
        });
    }

    std::int64_t count;
    float* weight;
    const float* gradient;
    float scale = 1;
    float pace = 1;
    float relative_stride = 0;
    float shrink = 1;
};

void step_factored(const AdafactorStep& step, const ops::Matrices<std::int64_t>& x,
                   const Operands& operands) {
    float* rows = operands.input(1);
    float* columns = operands.input(2);
    auto* means = operands.scratch_as<float>();
    parallel_for(x.count * x.rows, x.columns, [&](std::int64_t row) {
        step.approach(rows[row], x.start_of_row(row), x.columns, x.column_stride);
    });
    parallel_for(x.count * x.columns, x.rows, [&](std::int64_t column) {
        step.approach(columns[column], x.start_of_column(column), x.rows, x.row_stride);
    });
    parallel_for(x.count, x.rows, [&](std::int64_t matrix) {
        const float* first = rows + x.line(matrix, 0, x.rows);
        double sum = 0;
        for (std::int64_t place = 0; place < x.rows; ++place) {
            sum += first[place * x.interleaved];
        }
        means[matrix] =
            std::max(static_cast<float>(sum / static_cast<double>(x.rows)), Adafactor::eps);
    });
    step.apply(x.count * x.rows, [&](std::int64_t row, const auto& visit) {
        const std::int64_t matrix = x.matrix_of(row, x.rows);
        const std::int64_t first = x.start_of_row(row);
        const float* across = columns + x.line(matrix, 0, x.columns);
        const float share = rows[row] / means[matrix];
        for (std::int64_t place = 0; place < x.columns; ++place) {
            visit(first + place * x.column_stride, share * across[place * x.interleaved]);
        }
    });
}

}  // namespace

Kernel choose(const ops::AdafactorUpdate& op, const Request& request) {
    const std::int64_t count = request.in[0].elements();
    if (request.in[0].shape.size() < 2) {
        return loop_kernel([op, count](const Operands& operands) {
            const AdafactorStep step(op, operands, count);
            float* variances = operands.input(1);
            parallel_for(count, 1, [&](std::int64_t i) { step.approach(variances[i], i, 1, 1); });
            step.apply(count, [&](std::int64_t i, const auto& visit) { visit(i, variances[i]); });
        });
    }
    const ops::Matrices<std::int64_t> matrices(request.in[0].shape);
    const auto launch = [=](const Operands& operands) {
        step_factored(AdafactorStep(op, operands, count), matrices, operands);
    };
    return loop_kernel(launch, bytes_for<float>(matrices.count));
}

}  // namespace tidemark::cpu
