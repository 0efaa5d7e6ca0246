#pragma once

#include <map>
#include <string>

#include "engine/interop/onnx/graph.h"
#include "engine/interop/onnx/import/layouts.h"
#include "engine/ir/window.h"

namespace tidemark::interop {

/// What is known of each tensor so far.
struct KnownTensors {
    Constants constants;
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
    std::vector<Signal> all_signals() const;
    const Constant& constant(std::size_t index) const;
    /// Null if it is left out.
    const Constant* optional_constant(std::size_t index) const;
    Tensor weight(std::size_t index) const;
    /// The values of a constant that is broadcast over `shape`, and varies along `axis` alone.
    std::vector<float> along_axis(std::size_t index, const Shape& shape, std::size_t axis) const;
    /// An axis of the first input, from an attribute.
    std::size_t axis(std::int64_t fallback) const;

    /// What to call the node's block: after its scope or its weight. Empty if the file tells
    /// neither.
    std::string name() const;
    /// Adds a block that reads the first input as [N, C, ...].
    Signal add(const std::string& type, Properties properties, Weights weights = {}) const;
    /// Adds a block that treats all positions alike, with this axis of the first input as channels.
    Signal add_along(std::size_t axis, const std::string& type, Properties properties,
                     Weights weights = {}) const;
};

/// With as few digits as a person would write.
PropertyValue rounded(double number);

/// One number where all are the same, and else the list.
PropertyValue compact(const PropertyValue::List& by_axis);
PropertyValue compact(const Shape& by_axis);
/// What a window has before and after each axis, as a `padding`.
PropertyValue padding_of(const Window& window);

}  // namespace tidemark::interop
