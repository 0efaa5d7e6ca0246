#include <algorithm>
#include <cmath>

#include "engine/backends/reference/kernels.h"

namespace tidemark::reference {
namespace {

/// Calls `visit(place, c, log_probability, truth)` for every logit at a position that has a class.
/// The truth is the probability that the target gives that class.
template <class Visit>
void for_each_class(Call& call, const Visit& visit) {
    const Extent extent(call.in[0].shape());
    const auto logits = call.input(0);
    const auto classes = call.in[1].integers();
    for (std::int64_t row = 0; row < extent.rows(); ++row) {
        const std::int64_t first =
            row / extent.positions * extent.channels * extent.positions + row % extent.positions;
        const auto place = [&](std::int64_t c) { return first + c * extent.positions; };
        if (classes.empty() ? call.input(1)[first] < 0 : classes[row] < 0) {
            continue;
        }
        double largest = logits[place(0)];
        for (std::int64_t c = 0; c < extent.channels; ++c) {
            largest = std::max<double>(largest, logits[place(c)]);
        }
        double sum = 0;
        for (std::int64_t c = 0; c < extent.channels; ++c) {
            sum += std::exp(logits[place(c)] - largest);
        }
        const double log_sum = std::log(sum);
        for (std::int64_t c = 0; c < extent.channels; ++c) {
            visit(
                place(c), c, logits[place(c)] - largest - log_sum,
                classes.empty() ? call.input(1)[place(c)] : static_cast<double>(c == classes[row]));
        }
    }
}

/// The distance at that place, and its derivative.
template <class Loss>
std::pair<double, double> measure(const Loss& op, Call& call, std::size_t place) {
    const double y = call.input(0)[place];
    const double target = call.input(1)[place];
    switch (op.distance) {
    case ops::Distance::squared:
        return {std::pow(y - target, 2), 2 * (y - target)};
    case ops::Distance::absolute:
        return {std::abs(y - target), y == target ? 0 : std::copysign(1, y - target)};
    case ops::Distance::difference:
        return {y - target, 1};
    case ops::Distance::logistic:
        break;
    }
    const Extent x(call.in[0].shape());
    const double positive =
        target *
        (op.positive_weights.empty() ? 1 : op.positive_weights[place / x.positions % x.channels]);
    return {-positive * std::log(sigmoid(y)) - (1 - target) * std::log(sigmoid(-y)),
            (1 - target) * sigmoid(y) - positive * sigmoid(-y)};
}

std::int64_t row_of(std::int64_t place, const Extent& x) {
    return place / x.positions / x.channels * x.positions + place % x.positions;
}

/// A class's share of the smoothed target, times its weight.
double soft_target(const ops::CrossEntropy& op, const Extent& x, std::int64_t c, double truth) {
    return op.weight(c) *
           (truth * (1.0 - op.smoothing) + op.smoothing / static_cast<double>(x.channels));
}

/// The slope of the loss along its total.
double scale_of_gradient(Call& call) {
    return ops::sums::mean<double>(call.input(3)[0], call.input(2)[ops::sums::weight]);
}

}  // namespace

void compute(const ops::CrossEntropy& op, Call& call) {
    const Extent x(call.in[0].shape());
    double sum = 0;
    double weight = 0;
    for_each_class(call, [&](auto, auto c, double log_probability, double truth) {
        sum -= soft_target(op, x, c, truth) * log_probability;
        weight +=
            call.in[1].integers().empty() ? static_cast<double>(c == 0) : truth * op.weight(c);
    });
    store({ops::sums::mean(sum, weight)}, call.output());
    std::ranges::copy(ops::sums::pack(sum, weight), call.output(1).begin());
}

void compute(const ops::CrossEntropyGrad& op, Call& call) {
    const Extent x(call.in[0].shape());
    const double scale = scale_of_gradient(call);
    std::vector<double> sums(x.rows());
    for_each_class(call, [&](auto place, auto c, double, double truth) {
        sums[row_of(place, x)] += soft_target(op.loss, x, c, truth);
    });
    for_each_class(call, [&](auto place, auto c, double log_probability, double truth) {
        const double error =
            sums[row_of(place, x)] * std::exp(log_probability) - soft_target(op.loss, x, c, truth);
        call.output()[place] = static_cast<float>(scale * error);
    });
}

void compute(const ops::MeanGrad& /*op*/, Call& call) {
    const float scale = ops::sums::mean(call.input(2)[0], call.input(1)[ops::sums::weight]);
    std::ranges::transform(call.input(0), call.output().begin(),
                           [&](float g) { return scale * g; });
}

void compute(const ops::Dice& /*op*/, Call& call) {
    const Extent extent(call.in[0].shape());
    const std::size_t classes = extent.channels;
    std::vector<double> sums(2 * classes, ops::Dice::smoothing);
    for_each_class(call, [&](auto, auto c, double log_probability, double truth) {
        const double probability = std::exp(log_probability);
        sums[c] += 2 * probability * truth;
        sums[classes + c] += probability + truth;
    });
    double loss = 1;
    for (std::size_t c = 0; c < classes; ++c) {
        loss -= sums[c] / sums[classes + c] / static_cast<double>(classes);
    }
    store({loss}, call.output());
    store(sums, call.output(1));
}

void compute(const ops::DiceGrad& /*op*/, Call& call) {
    const Extent x(call.in[0].shape());
    // The loss's slope along a probability, which the softmax then mixes within each row.
    const auto slope = [&](std::int64_t c, double truth) {
        const double top = call.input(2)[c];
        const double bottom = call.input(2)[x.channels + c];
        return (top / bottom - 2 * truth) / bottom / static_cast<double>(x.channels);
    };
    std::vector<double> mean_slopes(x.rows());
    for_each_class(call, [&](auto place, auto c, double log_probability, double truth) {
        mean_slopes[row_of(place, x)] += std::exp(log_probability) * slope(c, truth);
    });
    for_each_class(call, [&](auto place, auto c, double log_probability, double truth) {
        call.output()[place] =
            static_cast<float>(call.input(3)[0] * std::exp(log_probability) *
                               (slope(c, truth) - mean_slopes[row_of(place, x)]));
    });
}

void compute(const ops::MeanDistance& op, Call& call) {
    const std::size_t sample_size = sample_of(call.in[0].type()).elements();
    double sum = 0;
    double total = 0;
    double count = 0;
    for (std::size_t index = 0; index < call.input(0).size(); ++index) {
        if (ops::is_scored(op.distance, call.input(1)[index])) {
            const double distance = measure(op, call, index).first;
            const std::size_t part = index % sample_size * op.units.size() / sample_size;
            sum += distance;
            total += op.units.empty() ? distance : op.units[part] * distance;
            count += 1;
        }
    }
    store({ops::sums::mean(sum, count)}, call.output());
    std::ranges::copy(ops::sums::pack(total, count), call.output(1).begin());
}

void compute(const ops::MeanDistanceGrad& op, Call& call) {
    const double scale = scale_of_gradient(call);
    for (std::size_t index = 0; index < call.input(0).size(); ++index) {
        call.output()[index] = ops::is_scored(op.distance, call.input(1)[index])
                                   ? static_cast<float>(scale * measure(op, call, index).second)
                                   : 0;
    }
}

}  // namespace tidemark::reference
