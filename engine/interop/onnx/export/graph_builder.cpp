#include "engine/interop/onnx/export/graph_builder.h"

namespace tidemark::interop {

std::string GraphBuilder::node(const std::string& op, std::vector<std::string> inputs,
                               Attributes attributes) {
    std::string name = names_.take(names_.is_taken(block_) ? block_ + "/" + op : block_);
    graph_.nodes.push_back({name, op, std::move(inputs), {name}, std::move(attributes)});
    return name;
}

std::string GraphBuilder::constant(std::string_view purpose, Constant value) {
    std::string name = names_.take(fmt::format("{}/{}", block_, purpose));
    graph_.constants[name] = std::move(value);
    return name;
}

std::string GraphBuilder::scalar(float value) {
    return constant("constant", {{}, std::vector{value}});
}

std::string GraphBuilder::integers(std::string_view purpose, const Shape& values) {
    return constant(purpose, {{std::ssize(values)}, values});
}

OnnxGraph GraphBuilder::finish(const std::string& result) && {
    if (graph_.nodes.empty() || graph_.nodes.back().outputs.front() != result) {
        node("Identity", {result});
    }
    graph_.nodes.back().outputs.front() = output_name;
    graph_.inputs.push_back({std::string(input_name)});
    graph_.outputs.push_back({std::string(output_name)});
    drop_unused(graph_);
    return std::move(graph_);
}

}  // namespace tidemark::interop
