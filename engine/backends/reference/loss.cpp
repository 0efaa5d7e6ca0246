#include <algorithm>
#include <cmath>

#include "engine/backends/reference/kernels.h"

namespace tidemark::reference {
namespace {

/// Calls `visit(place, c, log_probability, is_target)` for every logit at a position that has a
/// class.
template <class Visit>
void for_each_class(Call& call, const Visit& visit) {
    const Extent extent(call.in[0].shape());
    const auto logits = call.input(0);
    for (std::int64_t row = 0; row < extent.rows(); ++row) {
        if (call.in[1].integers()[row] < 0) {
            continue;
        }
        const std::int64_t first =
            row / extent.positions * extent.channels * extent.positions + row % extent.positions;
        const std::int32_t target = call.in[1].integers()[row];
        const auto place = [&](std::int64_t c) { return first + c * extent.positions; };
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
            visit(place(c), c, logits[place(c)] - largest - log_sum, c == target);
        }
    }
}

/// The distance, and its derivative.
std::pair<double, double> measure(ops::Distance distance, double y, double target) {
    switch (distance) {
    case ops::Distance::squared:
        return {std::pow(y - target, 2), 2 * (y - target)};
    case ops::Distance::absolute:
        return {std::abs(y - target), y == target ? 0 : std::copysign(1, y - target)};
    case ops::Distance::logistic:
        break;
    }
    return {-target * std::log(sigmoid(y)) - (1 - target) * std::log(sigmoid(-y)),
            sigmoid(y) - target};
}

std::int64_t row_of(std::int64_t place, const Extent& x) {
    return place / x.positions / x.channels * x.positions + place % x.positions;
}

/// A class's share of the smoothed one-hot target, times its weight.
double soft_target(const ops::CrossEntropy& op, const Extent& x, std::int64_t c, bool is_target) {
    return op.weight(c) * ((is_target ? 1.0 - op.smoothing : 0.0) +
                           op.smoothing / static_cast<double>(x.channels));
}

double weight_of_targets(const ops::CrossEntropy& op, const Call& call) {
    double sum = 0;
    for (const std::int32_t target : call.in[1].integers()) {
        sum += op.weight(target);
    }
    return sum;
}

/// The slope of the loss along its total.
double scale_of_gradient(Call& call) {
    return ops::sums::mean<double>(call.input(3)[0], call.input(2)[ops::sums::weight]);
}

}  // namespace

void compute(const ops::CrossEntropy& op, Call& call) {
    const Extent x(call.in[0].shape());
    double sum = 0;
    for_each_class(call, [&](auto, auto c, double log_probability, bool is_target) {
        sum -= soft_target(op, x, c, is_target) * log_probability;
    });
    const double weight = weight_of_targets(op, call);
    store({ops::sums::mean(sum, weight)}, call.output());
    std::ranges::copy(ops::sums::pack(sum, weight), call.output(1).begin());
}

void compute(const ops::CrossEntropyGrad& op, Call& call) {
    const Extent x(call.in[0].shape());
    const double scale = scale_of_gradient(call);
    std::vector<double> sums(x.rows());
    for_each_class(call, [&](auto place, auto c, double, bool is_target) {
        sums[row_of(place, x)] += soft_target(op.loss, x, c, is_target);
    });
    for_each_class(call, [&](auto place, auto c, double log_probability, bool is_target) {
        const double error = sums[row_of(place, x)] * std::exp(log_probability) -
                             soft_target(op.loss, x, c, is_target);
        call.output()[place] = static_cast<float>(scale * error);
    });
}

void compute(const ops::Dice& /*op*/, Call& call) {
    const Extent extent(call.in[0].shape());
    const std::size_t classes = extent.channels;
    std::vector<double> sums(2 * classes, ops::Dice::smoothing);
    for_each_class(call, [&](auto, auto c, double log_probability, bool is_target) {
        const double y = is_target ? 1 : 0;
        const double probability = std::exp(log_probability);
        sums[c] += 2 * probability * y;
        sums[classes + c] += probability + y;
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
    const auto slope = [&](std::int64_t c, bool is_target) {
        const double top = call.input(2)[c];
        const double bottom = call.input(2)[x.channels + c];
        return (top / bottom - (is_target ? 2 : 0)) / bottom / static_cast<double>(x.channels);
    };
    std::vector<double> mean_slopes(x.rows());
    for_each_class(call, [&](auto place, auto c, double log_probability, bool is_target) {
        mean_slopes[row_of(place, x)] += std::exp(log_probability) * slope(c, is_target);
    });
    for_each_class(call, [&](auto place, auto c, double log_probability, bool is_target) {
        call.output()[place] =
            static_cast<float>(call.input(3)[0] * std::exp(log_probability) *
                               (slope(c, is_target) - mean_slopes[row_of(place, x)]));
    });
}

void compute(const ops::MeanDistance& op, Call& call) {
    const std::size_t sample_size = sample_of(call.in[0].type()).elements();
    double sum = 0;
    double total = 0;
    double count = 0;
    for (std::size_t index = 0; index < call.input(0).size(); ++index) {
        if (const float target = call.input(1)[index]; ops::is_scored(op.distance, target)) {
            const double distance = measure(op.distance, call.input(0)[index], target).first;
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
    std::ranges::transform(
        call.input(0), call.input(1), call.output().begin(), [&](float y, float target) {
            return ops::is_scored(op.distance, target)
                       ? static_cast<float>(scale * measure(op.distance, y, target).second)
                       : 0;
        });
}

}  // namespace tidemark::reference
