#include "engine/compiler/passes/updates.h"

#include <algorithm>
#include <cmath>

#include "engine/ir/ops/optimizer.h"
#include "engine/ir/uses.h"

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

constexpr std::string_view accumulator_suffix = ":grad";

ValueId declare_rates(Program& program) {
    return program.declare({{{ops::rates::count}}, Role::input, "rates"});
}

void append_update(Program& program, const Update& update, ParameterGradient entry, ValueId rates,
                   const Origin& origin) {
    const Value weight = program.values[entry.parameter];
    std::vector operands{entry.parameter};
    for (const std::string& state : update.states) {
        operands.push_back(
            program.declare({weight.type, Role::optimizer, weight.name + ":" + state}));
    }
    operands.insert(operands.end(), {entry.gradient, rates});
    program.emit(update.op, operands, origin);
}

struct PendingUpdate {
    ParameterGradient entry;
    Origin origin;
};

/// Returns the input of rates. With clipping, every update waits for every gradient.
ValueId append_pending(Program& program, const std::vector<PendingUpdate>& pending,
                       const TrainingSettings& settings) {
    const ValueId given = declare_rates(program);
    ValueId rates = given;
    if (settings.clip && !pending.empty()) {
        std::vector<ValueId> sum;
        for (const auto& [entry, origin] : pending) {
            sum.insert(sum.begin(), entry.gradient);
            sum = program.emit(ops::SquareSum{}, sum, origin);
        }
        rates = program
                    .emit(ops::Clip{static_cast<float>(*settings.clip)}, {given, sum.front()},
                          pending.back().origin)
                    .front();
    }
    const Update update = update_for(settings);
    for (const auto& [entry, origin] : pending) {
        append_update(program, update, entry, rates, origin);
    }
    return given;
}

Origin origin_of_update(const Program& program, const Uses& gradient) {
    return program.instructions[gradient.writer.value_or(0)].origin.in(Phase::update);
}

}  // namespace

ValueId append_updates(Program& program, const std::vector<ParameterGradient>& gradients,
                       const TrainingSettings& settings) {
    const std::vector<Uses> uses = find_uses(program);
    std::vector<PendingUpdate> pending;
    pending.reserve(gradients.size());
    for (const ParameterGradient& entry : gradients) {
        pending.push_back({entry, origin_of_update(program, uses[entry.gradient])});
    }
    return append_pending(program, pending, settings);
}

ValueId append_accumulations(Program& program, const std::vector<ParameterGradient>& gradients) {
    const ValueId rates = declare_rates(program);
    const std::vector<Uses> uses = find_uses(program);
    for (const auto& [parameter, gradient] : gradients) {
        const Value weight = program.values[parameter];
        const ValueId sum = program.declare(
            {weight.type, Role::accumulator, weight.name + std::string(accumulator_suffix)});
        program.emit(ops::Accumulate{}, {sum, gradient, rates},
                     origin_of_update(program, uses[gradient]));
    }
    return rates;
}

std::pair<Program, ValueId> accumulated_updates(const Program& accumulating,
                                                const TrainingSettings& settings) {
    Program program;
    std::vector<PendingUpdate> pending;
    for (const Instruction& instruction : accumulating.instructions) {
        if (instruction.op.is<ops::Accumulate>()) {
            const Value& sum = accumulating.values[instruction.inputs.front()];
            const std::string name =
                sum.name.substr(0, sum.name.size() - accumulator_suffix.size());
            pending.push_back({ParameterGradient{program.declare({sum.type, Role::parameter, name}),
                                                 program.declare(sum)},
                               instruction.origin});
        }
    }
    const ValueId rates = append_pending(program, pending, settings);
    return {std::move(program), rates};
}

void hoist_updates(Program& program) {
    std::vector<Instruction>& instructions = program.instructions;
    // Where each value is written, or for a weight, where it is last read.
    std::vector<std::size_t> ready(program.values.size());
    std::vector<std::pair<std::size_t, std::size_t>> order;
    for (std::size_t time = 0; time < instructions.size(); ++time) {
        const Instruction& instruction = instructions[time];
        std::size_t after = instruction.origin.phase == Phase::update ? 0 : time;
        for (const ValueId id : instruction.inputs) {
            after = std::max(after, ready[id]);
            if (instruction.origin.phase != Phase::update &&
                is_persistent(program.values[id].role)) {
                ready[id] = time;
            }
        }
        for (const ValueId id : instruction.outputs) {
            ready[id] = time;
        }
        order.emplace_back(after, time);
    }
    std::ranges::sort(order);
    std::vector<Instruction> sorted;
    sorted.reserve(order.size());
    for (const auto& [after, time] : order) {
        sorted.push_back(std::move(instructions[time]));
    }
    instructions = std::move(sorted);
}

void set_rates(Tensor& rates, double learning_rate, std::int64_t step, Accumulation accumulation) {
    const auto correction = [&](double beta) {
        return static_cast<float>(1 - std::pow(beta, static_cast<double>(step)));
    };
    rates.floats()[ops::rates::carry] = accumulation.carries ? 1 : 0;
    rates.floats()[ops::rates::learning_rate] = static_cast<float>(learning_rate);
    rates.floats()[ops::rates::gradient_scale] = static_cast<float>(accumulation.scale);
    rates.floats()[ops::rates::mean_correction] = correction(ops::AdamUpdate::beta1);
    rates.floats()[ops::rates::square_correction] = correction(ops::AdamUpdate::beta2);
}

}  // namespace tidemark
