#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/interop/onnx/graph.h"

namespace tidemark::interop {

/// Describes a tensor by the nodes that make it.
struct Pattern {
    enum class Kind { anything, number, node, choice };

    Kind kind = Kind::anything;
    std::string op;
    float value = 0;
    /// A node's first inputs, in either order for Add and Mul; or the alternatives of a choice.
    std::vector<Pattern> parts;
    /// Patterns with one name must match one tensor.
    std::string name;

    /// Any tensor.
    static Pattern any(std::string name);
    /// A constant of one value, to five digits.
    static Pattern number(float value);
    static Pattern node(std::string op, std::vector<Pattern> inputs);
    static Pattern either(std::vector<Pattern> alternatives);

    Pattern as(std::string own_name) const;
};

Pattern operator+(const Pattern& a, const Pattern& b);
Pattern operator-(const Pattern& a, const Pattern& b);
Pattern operator*(const Pattern& a, const Pattern& b);
Pattern operator/(const Pattern& a, const Pattern& b);

/// The tensor that each name of a pattern stands for.
using Captures = std::map<std::string, std::string>;

/// Matches patterns against the nodes that it has been shown.
class PatternMatcher {
public:
    explicit PatternMatcher(const Constants& constants) : constants_(constants) {}

    /// The node must outlive this.
    void show(const OnnxNode& node) { writers_[node.outputs.front()] = &node; }

    std::optional<Captures> match(const Pattern& pattern, const std::string& tensor) const;

    /// Null if there is none.
    const OnnxNode* writer(const std::string& tensor) const;
    const Constant* constant(const std::string& tensor) const;

private:
    /// Each way in which the match can extend `bound`.
    std::vector<Captures> extend(const Pattern& pattern, const std::string& tensor,
                                 Captures bound) const;
    std::vector<Captures> extend_by_inputs(const Pattern& pattern,
                                           std::span<const std::string> inputs,
                                           const Captures& bound) const;

    const Constants& constants_;
    std::map<std::string, const OnnxNode*> writers_;
};

}  // namespace tidemark::interop
