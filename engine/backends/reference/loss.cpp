#include <algorithm>
#include <cmath>

#include "engine/backends/reference/kernels.h"

namespace tidemark::reference {
namespace {

/// Calls `visit(place, log_probability, is_target)` for every logit.
template <class Visit>
void for_each_class(Call& call, const Visit& visit) {
    const Extent extent(call.in[0].shape());
    const auto logits = call.input(0);
    for (std::int64_t row = 0; row < extent.rows(); ++row) {
        const auto place = [&](std::int64_t c) {
            return (row / extent.positions * extent.channels + c) * extent.positions +
                   row % extent.positions;
        };
        double largest = logits[place(0)];
        for (std::int64_t c = 0; c < extent.channels; ++c) {
            largest = std::max<double>(largest, logits[place(c)]);
        }
        double sum = 0;
        for (std::int64_t c = 0; c < extent.channels; ++c) {
            sum += std::exp(logits[place(c)] - largest);
        }
        for (std::int64_t c = 0; c < extent.channels; ++c) {
            visit(place(c), logits[place(c)] - largest - std::log(sum),
                  c == call.in[1].integers()[row]);
        }
    }
}

double target_count(const Call& call) {
    return static_cast<double>(call.in[1].type().elements());
}

}  // namespace

void compute(const ops::CrossEntropy& /*op*/, Call& call) {
    double sum = 0;
    for_each_class(call, [&](auto, double log_probability, bool is_target) {
        sum -= is_target ? log_probability : 0;
    });
    store({sum / target_count(call)}, call.output());
}

void compute(const ops::CrossEntropyGrad& /*op*/, Call& call) {
    const double scale = call.input(2)[0] / target_count(call);
    for_each_class(call, [&](auto place, double log_probability, bool is_target) {
        const double error = std::exp(log_probability) - (is_target ? 1 : 0);
        call.output()[place] = static_cast<float>(scale * error);
    });
}

void compute(const ops::SquaredError& /*op*/, Call& call) {
    double sum = 0;
    for (std::size_t index = 0; index < call.input(0).size(); ++index) {
        sum += std::pow(double{call.input(0)[index]} - call.input(1)[index], 2);
    }
    store({sum / target_count(call)}, call.output());
}

void compute(const ops::SquaredErrorGrad& /*op*/, Call& call) {
    const double scale = 2 * call.input(2)[0] / target_count(call);
    std::ranges::transform(
        call.input(0), call.input(1), call.output().begin(),
        [&](double y, double target) { return static_cast<float>(scale * (y - target)); });
}

}  // namespace tidemark::reference
