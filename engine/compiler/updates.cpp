#include "engine/compiler/updates.h"

#include <cmath>

namespace tidemark {
namespace {

struct Update {
    Op op;
    /// PyTorch's names for what the optimizer keeps for each parameter.
    std::vector<std::string> states;
};

Update update_for(const TrainingSettings& settings) {
    const auto decay = static_cast<float>(settings.weight_decay);
    if (settings.optimizer != Optimizer::sgd) {
        return {ops::AdamUpdate{decay, settings.optimizer == Optimizer::adamw},
                {"exp_avg", "exp_avg_sq"}};
    }
    const ops::SgdUpdate sgd{static_cast<float>(settings.momentum), decay};
    return sgd.momentum == 0 ? Update{sgd, {}} : Update{sgd, {"momentum_buffer"}};
}

}  // namespace

ValueId append_updates(Program& program, const std::vector<ParameterGradient>& gradients,
                       const TrainingSettings& settings) {
    const Update update = update_for(settings);
    const ValueId rates = program.declare({{{ops::rates::count}}, Role::feed, "rates"});
    std::vector<std::string> block_of(program.values.size());
    for (const Instruction& instruction : program.instructions) {
        for (const ValueId output : instruction.outputs) {
            block_of[output] = instruction.origin.block;
        }
    }
    for (const auto& [parameter, gradient] : gradients) {
        const Value weight = program.values[parameter];
        std::vector operands{parameter};
        for (const std::string& state : update.states) {
            operands.push_back(
                program.declare({weight.type, Role::optimizer, weight.name + ":" + state}));
        }
        operands.insert(operands.end(), {gradient, rates});
        program.emit(update.op, operands, {block_of[gradient], Phase::update});
    }
    return rates;
}

void set_rates(Tensor& rates, const TrainingSettings& settings, std::int64_t step) {
    const auto correction = [&](double beta) {
        return static_cast<float>(1 - std::pow(beta, static_cast<double>(step)));
    };
    rates.floats()[ops::rates::learning_rate] = static_cast<float>(settings.learning_rate);
    rates.floats()[ops::rates::mean_correction] = correction(ops::AdamUpdate::beta1);
    rates.floats()[ops::rates::square_correction] = correction(ops::AdamUpdate::beta2);
}

}  // namespace tidemark
