#include "engine/interop/onnx/import/rewriting/patterns.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace tidemark::interop {

Pattern Pattern::any(std::string name) {
    return {.name = std::move(name)};
}

Pattern Pattern::number(float value) {
    return {.kind = Kind::number, .value = value};
}

Pattern Pattern::node(std::string op, std::vector<Pattern> inputs) {
    return {.kind = Kind::node, .op = std::move(op), .parts = std::move(inputs)};
}

Pattern Pattern::either(std::vector<Pattern> alternatives) {
    return {.kind = Kind::choice, .parts = std::move(alternatives)};
}

Pattern Pattern::as(std::string own_name) const {
    Pattern named = *this;
    named.name = std::move(own_name);
    return named;
}

Pattern operator+(const Pattern& a, const Pattern& b) {
    return Pattern::node("Add", {a, b});
}

Pattern operator-(const Pattern& a, const Pattern& b) {
    return Pattern::node("Sub", {a, b});
}

Pattern operator*(const Pattern& a, const Pattern& b) {
    return Pattern::node("Mul", {a, b});
}

Pattern operator/(const Pattern& a, const Pattern& b) {
    return Pattern::node("Div", {a, b});
}

std::optional<Captures> PatternMatcher::match(const Pattern& pattern,
                                              const std::string& tensor) const {
    const std::vector<Captures> ways = extend(pattern, tensor, {});
    return ways.empty() ? std::nullopt : std::optional(ways.front());
}

const OnnxNode* PatternMatcher::writer(const std::string& tensor) const {
    const auto found = writers_.find(tensor);
    return found == writers_.end() ? nullptr : found->second;
}

const Constant* PatternMatcher::constant(const std::string& tensor) const {
    const auto found = constants_.find(tensor);
    return found == constants_.end() ? nullptr : &found->second;
}

std::vector<Captures> PatternMatcher::extend(const Pattern& pattern, const std::string& tensor,
                                             Captures bound) const {
    if (!pattern.name.empty() && bound.emplace(pattern.name, tensor).first->second != tensor) {
        return {};
    }
    std::vector<Captures> ways;
    const auto add = [&](std::vector<Captures> more) {
        std::ranges::move(more, std::back_inserter(ways));
    };
    if (pattern.kind == Pattern::Kind::anything) {
        ways.push_back(std::move(bound));
    } else if (pattern.kind == Pattern::Kind::number) {
        if (const Constant* found = constant(tensor);
            found != nullptr && element_count(found->shape) == 1 &&
            std::abs(found->floats().front() - pattern.value) <= 1e-5f * std::abs(pattern.value)) {
            ways.push_back(std::move(bound));
        }
    } else if (pattern.kind == Pattern::Kind::choice) {
        for (const Pattern& alternative : pattern.parts) {
            add(extend(alternative, tensor, bound));
        }
    } else if (const OnnxNode* node = writer(tensor); node != nullptr && node->op == pattern.op &&
                                                      node->inputs.size() >= pattern.parts.size()) {
        add(extend_by_inputs(pattern, node->inputs, bound));
        if ((node->op == "Add" || node->op == "Mul") && node->inputs[0] != node->inputs[1]) {
            add(extend_by_inputs(pattern, std::array{node->inputs[1], node->inputs[0]}, bound));
        }
    }
    return ways;
}

std::vector<Captures> PatternMatcher::extend_by_inputs(const Pattern& pattern,
                                                       std::span<const std::string> inputs,
                                                       const Captures& bound) const {
    std::vector<Captures> ways{bound};
    for (std::size_t index = 0; index < pattern.parts.size(); ++index) {
        std::vector<Captures> longer;
        for (Captures& way : ways) {
            std::ranges::move(extend(pattern.parts[index], inputs[index], std::move(way)),
                              std::back_inserter(longer));
        }
        ways = std::move(longer);
    }
    return ways;
}

}  // namespace tidemark::interop
