#include <cmath>

#include "engine/backends/cpu/kernels.h"
#include "engine/backends/cpu/parallel.h"

namespace tidemark::cpu {
namespace {

/// An exponential takes about as long as this many simple elements.
constexpr std::int64_t exp_cost = 16;

/// The softmax of one row of logits, shifted so that no exponential overflows.
class Softmax {
public:
    Softmax(const float* logits, std::int64_t classes)
        : logits_(logits), largest_(*std::max_element(logits, logits + classes)) {
        double sum = 0;
        for (std::int64_t c = 0; c < classes; ++c) {
            sum += std::exp(logits[c] - largest_);
        }
        log_sum_ = static_cast<float>(std::log(sum));
    }

    float log_probability(std::int64_t c) const { return logits_[c] - largest_ - log_sum_; }

private:
    const float* logits_;
    float largest_;
    float log_sum_ = 0;
};

}  // namespace

Kernel choose(const ops::CrossEntropy& /*op*/, const Request& request) {
    return loop_kernel([x = Extent(request.in[0].shape)](const Operands& operands) {
        const double sum = parallel_sum(x.rows(), x.channels * exp_cost, [&](std::int64_t row) {
            return -Softmax(operands.input(0) + row * x.channels, x.channels)
                        .log_probability(operands.input<std::int32_t>(1)[row]);
        });
        *operands.output() = static_cast<float>(sum / static_cast<double>(x.rows()));
    });
}

Kernel choose(const ops::CrossEntropyGrad& /*op*/, const Request& request) {
    return loop_kernel([x = Extent(request.in[0].shape)](const Operands& operands) {
        const float scale = *operands.input(2) / static_cast<float>(x.rows());
        parallel_for(x.rows(), x.channels * exp_cost, [&](std::int64_t row) {
            const Softmax softmax(operands.input(0) + row * x.channels, x.channels);
            const std::int32_t target = operands.input<std::int32_t>(1)[row];
            for (std::int64_t c = 0; c < x.channels; ++c) {
                const float error =
                    std::exp(softmax.log_probability(c)) - (c == target ? 1.0f : 0.0f);
                operands.output()[row * x.channels + c] = scale * error;
            }
        });
    });
}

Kernel choose(const ops::SquaredError& /*op*/, const Request& request) {
    return loop_kernel([count = request.in[0].elements()](const Operands& operands) {
        const double sum =
            parallel_sum(count, 1, [y = operands.input(0), target = operands.input(1)](auto i) {
                const double error = y[i] - target[i];
                return error * error;
            });
        *operands.output() = static_cast<float>(sum / static_cast<double>(count));
    });
}

Kernel choose(const ops::SquaredErrorGrad& /*op*/, const Request& request) {
    return loop_kernel([count = request.in[0].elements()](const Operands& operands) {
        const float scale = 2 * *operands.input(2) / static_cast<float>(count);
        for_each_element(count,
                         [scale, y = operands.input(0), target = operands.input(1),
                          dy = operands.output()](auto i) { dy[i] = scale * (y[i] - target[i]); });
    });
}

}  // namespace tidemark::cpu
