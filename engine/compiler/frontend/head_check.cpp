#include "engine/compiler/frontend/head_check.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

#include <fmt/core.h>

#include "engine/ir/ops/elementwise.h"
#include "engine/ir/uses.h"

namespace tidemark {

namespace {

/// A softmax needs only room between the logits, but a sigmoid needs both signs.
bool squashes(const Op& op, Targets targets) {
    const auto* activate = op.get_if<ops::Activate>();
    if (activate == nullptr) {
        return op.traits().gives_probabilities;
    }
    const ops::Function function = activate->function;
    return function == ops::Function::sigmoid || function == ops::Function::hardsigmoid ||
           function == ops::Function::tanh ||
           (targets == Targets::probabilities && function != ops::Function::leaky_relu);
}

/// The instructions that make the prediction, from the last back to the one that sets its values.
std::vector<const Instruction*> trace_head(const Lowering& lowering, ValueId prediction) {
    const std::vector<Uses> uses = find_uses(lowering.program);
    std::vector<const Instruction*> head;
    for (ValueId value = prediction; const auto writer = uses[value].writer;) {
        const Instruction& instruction =
            *head.emplace_back(&lowering.program.instructions[*writer]);
        if (!instruction.op.traits().preserves_range && !instruction.op.is<ops::Activate>()) {
            break;
        }
        value = instruction.inputs.front();
    }
    return head;
}

/// Labels are numbered without gaps, or else have many samples each. A measurement has neither.
bool is_measurement(const TargetSpec& target) {
    constexpr double min_values = 20;
    constexpr double samples_of_a_class = 20;
    const std::vector<std::string>& names = target.classes;
    if (element_count(target.shape) != 1 || target.class_counts.size() != names.size()) {
        return false;
    }
    double values = 0;
    double samples = 0;
    double span = 0;
    for (std::size_t label = 0; label < names.size(); ++label) {
        double number = 0;
        if (const std::string_view name = names[label];
            std::from_chars(name.begin(), name.end(), number).ptr != name.end()) {
            return false;
        }
        if (const auto count = static_cast<double>(target.class_counts[label]); count > 0) {
            values += 1;
            samples += count;
            span = number >= 0 && number == std::floor(number) ? std::max(span, number) : HUGE_VAL;
        }
    }
    const auto lone = static_cast<double>(std::ranges::count(target.class_counts, 1));
    return values >= min_values && values < 0.85 * span && lone >= 0.1 * values &&
           samples < samples_of_a_class * values;
}

void check_output(Lowering& lowering, const ModelOutput& output, const TargetSpec* target,
                  Severity severity) {
    const Targets targets = output.criterion.targets;
    const std::vector<const Instruction*> head = trace_head(lowering, output.prediction);
    for (const Instruction* instruction : head) {
        if (targets != Targets::values && squashes(instruction->op, targets)) {
            lowering.diagnostics.push_back(
                {severity, instruction->origin.block,
                 fmt::format(
                     "its activation squashes the logits that '{}' takes, whose loss applies "
                     "the {} itself; remove the activation",
                     output.name, targets == Targets::classes ? "softmax" : "sigmoid")});
        }
    }
    if (target == nullptr || target->classes.empty() || target->follows_tokens) {
        return;
    }
    if (targets == Targets::classes && is_measurement(*target)) {
        const std::vector<std::int64_t>& counts = target->class_counts;
        lowering.diagnostics.push_back(
            {severity, output.name,
             fmt::format("the target has {} different numbers in {} training samples, so it is a "
                         "measurement and not a class; use the loss mse. If they are classes, "
                         "number them from 0 or give them names",
                         std::ssize(counts) - std::ranges::count(counts, 0),
                         std::accumulate(counts.begin(), counts.end(), std::int64_t{0}))});
        return;
    }
    if (const std::vector<std::int64_t>& counts = target->class_counts;
        element_count(target->shape) == 1 && counts.size() >= 20 && std::ranges::max(counts) == 1) {
        lowering.diagnostics.push_back(
            {severity, output.name,
             "every sample has a class of its own, so the target may be an id; 'target' names "
             "another column"});
    }
    const Shape prediction = without_batch(lowering.program.shape(output.prediction));
    const std::int64_t classes = std::ssize(target->classes);
    // A few too many may be classes that only this sample of the data lacks.
    if (element_count(prediction) > element_count(target->shape) && prediction.front() > classes) {
        lowering.diagnostics.push_back(
            {prediction.front() > 2 * classes ? severity : Severity::warning,
             head.empty() ? output.name : head.back()->origin.block,
             fmt::format(R"(gives {} outputs, but the data has {} classes; set its size to "auto")",
                         prediction.front(), classes)});
    }
}

}  // namespace

void check_head(Lowering& lowering, const DataSpec* data, Severity severity) {
    for (const ModelOutput& output : lowering.signature.outputs) {
        const TargetSpec* target =
            data == nullptr || !output.target
                ? nullptr
                : &data->targets.at(lowering.program.values[*output.target].name);
        check_output(lowering, output, target, severity);
    }
}

}  // namespace tidemark
