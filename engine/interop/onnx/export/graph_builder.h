#pragma once

#include "engine/interop/onnx/graph.h"
#include "engine/interop/unique_names.h"

namespace tidemark::interop {

/// Adds nodes to a graph, and names them and their tensors after the block in hand: its first node
/// is "stage.0.conv", and a later one "stage.0.conv/Relu".
class GraphBuilder {
public:
    /// With the names of its ports.
    GraphBuilder(const std::vector<std::string>& inputs, const std::vector<std::string>& outputs);

    void enter(std::string block) { block_ = std::move(block); }

    // Each returns the name of its tensor.
    std::string node(const std::string& op, std::vector<std::string> inputs,
                     Attributes attributes = {});
    std::string constant(std::string_view purpose, Constant value);
    std::string scalar(float value);
    std::string integer(std::int64_t value);
    std::string integers(std::string_view purpose, const Shape& values);

    /// Null if there is none yet.
    OnnxNode* last_node() { return graph_.nodes.empty() ? nullptr : &graph_.nodes.back(); }

    /// The graph that gives these tensors, with ports that have no axes yet.
    OnnxGraph finish(const std::vector<std::string>& results) &&;

private:
    OnnxGraph graph_;
    UniqueNames names_;
    std::string block_;
};

}  // namespace tidemark::interop
