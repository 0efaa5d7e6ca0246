#include "engine/blocks/common.h"

#include <array>
#include <cmath>
#include <utility>

#include "engine/ir/ops/elementwise.h"

namespace tidemark::blocks {
namespace {

constexpr std::array<std::pair<std::string_view, ops::Function>, 10> functions{{
    {"relu", ops::Function::relu},
    {"relu6", ops::Function::relu6},
    {"leaky_relu", ops::Function::leaky_relu},
    {"gelu", ops::Function::gelu},
    {"gelu_tanh", ops::Function::gelu_tanh},
    {"silu", ops::Function::silu},
    {"sigmoid", ops::Function::sigmoid},
    {"tanh", ops::Function::tanh},
    {"hardswish", ops::Function::hardswish},
    {"hardsigmoid", ops::Function::hardsigmoid},
}};

PropertySpec with_functions(PropertySpec spec) {
    spec.kind = PropertyKind::choice;
    for (const auto& [name, function] : functions) {
        spec.choices.push_back(name);
    }
    return spec;
}

}  // namespace

std::string sample_shape(const BlockContext& block, ValueId value) {
    return to_string(without_batch(block.shape(value)));
}

PropertySpec activation_property() {
    return with_functions({.name = "activation",
                           .help = "A function to apply to the block's output.",
                           .fallback = "none",
                           .choices = {"none"}});
}

PropertySpec function_property() {
    return with_functions({.name = "function",
                           .help = "GELU is the exact one, and gelu_tanh its approximation; leaky "
                                   "ReLU has a slope of 0.01.",
                           .initial = "relu"});
}

ValueId activate(BlockContext& block, ValueId x, std::string_view property) {
    for (const auto& [name, function] : functions) {
        if (block[property].text() == name) {
            return block.emit(ops::Activate{function}, {x});
        }
    }
    return x;
}

PropertySpec size_property(std::string_view name, int initial) {
    return {.name = name,
            .kind = PropertyKind::size,
            .help =
                "How many come out. Auto is the data's number of classes or target channels. In is "
                "as many as enter the enclosing list, and in*6 is six times that.",
            .initial = initial};
}

std::int64_t resolve_size(BlockContext& block, std::string_view property) {
    if (const auto multiple = multiple_of_input(block[property])) {
        const std::int64_t size = *multiple * block.list_channels();
        block.resolve(property, size);
        return size;
    }
    if (block[property] != "auto") {
        return block[property].integer();
    }
    const TargetSpec* target = block.data_target();
    if (target == nullptr) {
        reject("'{}' is \"auto\", but there is no data to take it from", property);
    }
    const std::int64_t target_channels = target->shape.empty() ? 1 : target->shape.front();
    // Class numbers have no channel axis, so integers that have one are values: several labels,
    // say.
    const bool has_channels =
        target_channels > 1 && target->shape.size() + 1 == block.shape(block.input()).size();
    const std::int64_t size =
        target->classes.empty() || has_channels ? target_channels : std::ssize(target->classes);
    block.resolve(property, size);
    return size;
}

PropertySpec repeat_property() {
    return {.name = "repeat",
            .help = "How many copies run in a row, each with its own weights.",
            .fallback = 1,
            .max = 100'000};
}

PropertySpec bias_property() {
    return {.name = "bias",
            .kind = PropertyKind::flag,
            .help = "Whether a learned constant is added to each output.",
            .fallback = true};
}

std::vector<ValueId> with_weight_and_bias(BlockContext& block, ValueId x, const Shape& weight,
                                          std::int64_t outputs) {
    const auto fan_in = static_cast<double>(element_count(without_batch(weight)));
    const auto bound = static_cast<float>(1 / std::sqrt(fan_in));
    std::vector operands{
        x, block.weight("weight", Role::parameter, weight, Initializer::uniform(bound))};
    if (block["bias"].flag()) {
        operands.push_back(
            block.weight("bias", Role::parameter, {outputs}, Initializer::uniform(bound)));
    }
    return operands;
}

}  // namespace tidemark::blocks
