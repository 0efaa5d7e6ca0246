#include <algorithm>
#include <cmath>

#include "engine/backends/reference/kernels.h"

namespace tidemark::reference {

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
    const double learning_rate = call.in.back().floats()[ops::rates::learning_rate];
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
    const double learning_rate = rates[ops::rates::learning_rate];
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

}  // namespace tidemark::reference
