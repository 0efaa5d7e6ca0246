#include <algorithm>
#include <cmath>

#include "engine/backends/cpu/kernels.h"
#include "engine/backends/cpu/parallel.h"
#include "engine/backends/cpu/simd/elements.h"

namespace tidemark::cpu {

Kernel choose(const ops::MovingAverage& op, const Request& request) {
    return loop_kernel([op, count = request.in[0].elements()](const Operands& operands) {
        for_each_element(count,
                         [op, running = operands.input(0), observed = operands.input(1)](auto i) {
                             running[i] += op.momentum * (op.factor * observed[i] - running[i]);
                         });
    });
}

Kernel choose(const ops::Accumulate& /*op*/, const Request& request) {
    return loop_kernel([count = request.in[0].elements()](const Operands& operands) {
        for_each_element(count, [sum = operands.input(0), gradient = operands.input(1),
                                 carry = operands.input(2)[ops::rates::carry]](auto i) {
            sum[i] = carry * sum[i] + gradient[i];
        });
    });
}

Kernel choose(const ops::SquareSum& /*op*/, const Request& request) {
    return loop_kernel([count = request.in[0].elements()](const Operands& operands) {
        const double sum =
            parallel_sum(count, 1, [x = operands.input(0)](auto i) { return double{x[i]} * x[i]; });
        *operands.output() =
            static_cast<float>(sum + (operands.inputs.size() > 1 ? *operands.input(1) : 0));
    });
}

Kernel choose(const ops::Clip& op, const Request& /*request*/) {
    return loop_kernel([op](const Operands& operands) {
        const float scale = operands.input(0)[ops::rates::gradient_scale];
        const float length =
            scale * std::sqrt(*operands.input(1)) + static_cast<float>(ops::Clip::eps);
        std::copy_n(operands.input(0), ops::rates::count, operands.output());
        operands.output()[ops::rates::gradient_scale] = scale * std::min(op.limit / length, 1.0f);
    });
}

Kernel choose(const ops::SgdUpdate& op, const Request& request) {
    return loop_kernel([op, count = request.in[0].elements()](const Operands& operands) {
        float* weight = operands.input(0);
        const float* gradient = operands.input(operands.inputs.size() - 2);
        const float* rates = operands.input(operands.inputs.size() - 1);
        const float rate = op.rate_factor * rates[ops::rates::learning_rate];
        const float scale = rates[ops::rates::gradient_scale];
        if (op.momentum == 0) {
            for_each_element(count, [=](auto i) {
                weight[i] -= rate * (scale * gradient[i] + op.weight_decay * weight[i]);
            });
            return;
        }
        for_each_element(count, [=, velocity = operands.input(1)](auto i) {
            velocity[i] =
                op.momentum * velocity[i] + (scale * gradient[i] + op.weight_decay * weight[i]);
            weight[i] -= rate * velocity[i];
        });
    });
}

Kernel choose(const ops::AdamUpdate& op, const Request& request) {
    return loop_kernel([op, count = request.in[0].elements()](const Operands& operands) {
        const float* rates = operands.input(4);
        const float rate = op.rate_factor * rates[ops::rates::learning_rate];
        for_each_slice(count, 4, [&](Index, Index begin, Index end) {
            step_adam({.count = end - begin,
                       .weight = operands.input(0) + begin,
                       .mean = operands.input(1) + begin,
                       .square = operands.input(2) + begin,
                       .gradient = operands.input(3) + begin,
                       .scale = rates[ops::rates::gradient_scale],
                       .penalty = op.decoupled ? 0 : op.weight_decay,
                       .shrink = op.decoupled ? 1 - rate * op.weight_decay : 1,
                       .stride = rate / rates[ops::rates::mean_correction],
                       .root_scale = 1 / std::sqrt(rates[ops::rates::square_correction])});
        });
    });
}

}  // namespace tidemark::cpu
