#pragma once

#include "engine/interop/onnx/import/allowance.h"
#include "engine/interop/onnx/import/rewriting/patterns.h"

namespace tidemark::interop {

/// A pattern that was found. Its parts are asked for by their names.
struct Occurrence {
    OnnxGraph& graph;
    Allowance& allowance;
    const PatternMatcher& matcher;
    const OnnxNode& last;
    Captures tensors;

    bool has(const std::string& name) const { return tensors.contains(name); }
    const std::string& operator[](const std::string& name) const { return tensors.at(name); }
    const OnnxNode& node(const std::string& name) const { return *matcher.writer((*this)[name]); }
    /// Null if it is none.
    const Constant* constant(const std::string& name) const {
        return matcher.constant((*this)[name]);
    }

    // These throw an InputError if the tensor is not a constant.

    /// An input of a part's node. Null if it is left out.
    const Constant* operand(const std::string& name, std::size_t index) const;
    float number(const std::string& name) const;
};

/// The operator, inputs and attributes that stand for an occurrence; none if it only looks alike.
using Condensed = std::optional<OnnxNode>;

struct Idiom {
    Pattern pattern;
    /// May throw an InputError in place of giving none.
    Condensed (*condense)(const Occurrence& found);
};

/// Any tensor, named "x".
Pattern the_input();
Pattern squared(const Pattern& a);
/// A node that reads the_input().
Condensed of_input(const Occurrence& found, std::string_view op, Attributes attributes = {});

std::vector<Idiom> activation_idioms();
std::vector<Idiom> norm_idioms();
/// Attention and its tokens, and layers that exporters write in two steps.
std::vector<Idiom> layer_idioms();

}  // namespace tidemark::interop
