#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/backends/reference/kernels.h"

namespace tidemark::reference {
namespace {

double root_mean_square(const auto& values) {
    return std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0) /
                     static_cast<double>(values.size()));
}

/// Moves Adafactor's state towards these squared gradients, and returns the variance that it then
/// gives each element.
std::vector<double> estimate_variances(Call& call, const std::vector<double>& squares,
                                       double pace) {
    const auto approach = [pace](std::span<float> state, const std::vector<double>& means) {
        for (std::size_t i = 0; i < state.size(); ++i) {
            state[i] = static_cast<float>(std::lerp(double{state[i]}, means[i], pace));
        }
    };
    const Shape& shape = call.in[0].shape();
    if (shape.size() < 2) {
        approach(call.input(1), squares);
        return {call.input(1).begin(), call.input(1).end()};
    }
    const std::size_t rows = shape[shape.size() - 2];
    const std::size_t columns = shape.back();
    const auto column_of = [&](std::size_t i) {
        return i / columns / rows * columns + i % columns;
    };
    std::vector<double> by_row(call.input(1).size());
    std::vector<double> by_column(call.input(2).size());
    for (std::size_t i = 0; i < squares.size(); ++i) {
        by_row[i / columns] += squares[i] / static_cast<double>(columns);
        by_column[column_of(i)] += squares[i] / static_cast<double>(rows);
    }
    approach(call.input(1), by_row);
    approach(call.input(2), by_column);

    std::vector<double> by_matrix(by_row.size() / rows);
    for (std::size_t row = 0; row < by_row.size(); ++row) {
        by_matrix[row / rows] += call.input(1)[row] / static_cast<double>(rows);
    }
    std::vector<double> variances(squares.size());
    for (std::size_t i = 0; i < squares.size(); ++i) {
        variances[i] = double{call.input(1)[i / columns]} * call.input(2)[column_of(i)] /
                       std::max<double>(by_matrix[i / columns / rows], ops::AdafactorUpdate::eps);
    }
    return variances;
}

}  // namespace

void compute(const ops::Accumulate& /*op*/, Call& call) {
    for (std::size_t i = 0; i < call.input(0).size(); ++i) {
        call.input(0)[i] = call.input(2)[ops::rates::carry] * call.input(0)[i] + call.input(1)[i];
    }
}

void compute(const ops::SquareSum& /*op*/, Call& call) {
    double sum = call.in.size() > 1 ? call.input(1)[0] : 0;
    for (const double value : call.input(0)) {
        sum += value * value;
    }
    store({sum}, call.output());
}

void compute(const ops::Clip& op, Call& call) {
    call.out[0] = call.in[0];
    float& scale = call.output()[ops::rates::gradient_scale];
    const double length = scale * std::sqrt(double{call.input(1)[0]});
    scale *= static_cast<float>(std::min(op.limit / (length + ops::Clip::eps), 1.0));
}

void compute(const ops::SgdUpdate& op, Call& call) {
    const auto weight = call.input(0);
    const auto gradient = call.input(call.in.size() - 2);
    const double learning_rate =
        double{op.rate_factor} * call.in.back().floats()[ops::rates::learning_rate];
    const double scale = call.in.back().floats()[ops::rates::gradient_scale];
    for (std::size_t i = 0; i < weight.size(); ++i) {
        double direction = scale * gradient[i] + double{op.weight_decay} * weight[i];
        if (op.momentum != 0) {
            direction += double{op.momentum} * call.input(1)[i];
            call.input(1)[i] = static_cast<float>(direction);
        }
        weight[i] = static_cast<float>(weight[i] - learning_rate * direction);
    }
}

void compute(const ops::AdamUpdate& op, Call& call) {
    using Adam = ops::AdamUpdate;
    const auto rates = call.input(4);
    const double learning_rate = double{op.rate_factor} * rates[ops::rates::learning_rate];
    for (std::size_t i = 0; i < call.input(0).size(); ++i) {
        double weight = call.input(0)[i];
        double gradient = double{rates[ops::rates::gradient_scale]} * call.input(3)[i];
        if (op.decoupled) {
            weight *= 1 - learning_rate * op.weight_decay;
        } else {
            gradient += op.weight_decay * weight;
        }
        const double mean = Adam::beta1 * call.input(1)[i] + (1 - Adam::beta1) * gradient;
        const double square =
            Adam::beta2 * call.input(2)[i] + (1 - Adam::beta2) * gradient * gradient;
        weight -= learning_rate * (mean / rates[ops::rates::mean_correction]) /
                  (std::sqrt(square / rates[ops::rates::square_correction]) + Adam::eps);
        call.input(0)[i] = static_cast<float>(weight);
        call.input(1)[i] = static_cast<float>(mean);
        call.input(2)[i] = static_cast<float>(square);
    }
}

void compute(const ops::AdafactorUpdate& op, Call& call) {
    using Adafactor = ops::AdafactorUpdate;
    const auto weight = call.input(0);
    const auto gradient = call.input(call.in.size() - 2);
    const auto rates = call.in.back().floats();
    const double learning_rate = double{op.rate_factor} * rates[ops::rates::learning_rate];
    const double scale = rates[ops::rates::gradient_scale];
    const double step = rates[ops::rates::step];

    std::vector<double> squares(weight.size());
    std::ranges::transform(gradient, squares.begin(),
                           [&](double slope) { return std::pow(scale * slope, 2); });
    std::vector<double> update =
        estimate_variances(call, squares, std::pow(step, Adafactor::decay));
    for (std::size_t i = 0; i < weight.size(); ++i) {
        update[i] = scale * gradient[i] / std::max<double>(std::sqrt(update[i]), Adafactor::eps);
    }
    const double stride = std::max<double>(root_mean_square(weight), Adafactor::min_scale) *
                          std::min(learning_rate, 1 / std::sqrt(step)) /
                          std::max(root_mean_square(update), 1.0);
    for (std::size_t i = 0; i < weight.size(); ++i) {
        weight[i] = static_cast<float>(weight[i] * (1 - learning_rate * op.weight_decay) -
                                       stride * update[i]);
    }
}

}  // namespace tidemark::reference
