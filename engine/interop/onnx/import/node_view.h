#pragma once

#include <map>
#include <string>
#include <variant>

#include "engine/interop/onnx/graph.h"
#include "engine/interop/onnx/import/model_builder.h"

namespace tidemark::interop {

/// What is known of each tensor so far.
struct KnownTensors {
    std::map<std::string, Constant> constants;
    std::map<std::string, Signal> signals;
    /// The size that stands for the batch in shapes.
    std::int64_t batch = 1;
};

/// One node with its inputs, as an operator's import sees it. Methods throw an InputError if an
/// input is not of the kind that is asked for.
struct NodeView {
    const OnnxNode& node;
    const KnownTensors& known;
    ModelBuilder& model;

    bool is_signal(std::size_t index) const;
    const Signal& signal(std::size_t index = 0) const;
    const Constant& constant(std::size_t index) const;
    /// Null if it is left out.
    const Constant* optional_constant(std::size_t index) const;
    Tensor weight(std::size_t index) const;
    /// For each channel of `x`, the value of a constant that is broadcast over it.
    std::vector<float> by_channel(std::size_t index, const Signal& x) const;

    /// What to call the node's block: after its weight or its scope, where the file tells those.
    std::string name() const;
    /// Adds a block that reads the first input.
    Signal add(const std::string& type, Properties properties, Weights weights = {}) const;
};

/// With as few digits as a person would write.
PropertyValue rounded(double number);

/// One number where all are the same, and else the list.
PropertyValue compact(const PropertyValue::List& by_axis);
PropertyValue compact(const Shape& by_axis);

}  // namespace tidemark::interop
