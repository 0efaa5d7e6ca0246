#include "engine/interop/onnx/export/graph_builder.h"

namespace tidemark::interop {

GraphBuilder::GraphBuilder(const std::vector<std::string>& inputs,
                           const std::vector<std::string>& outputs) {
    for (const std::string& name : inputs) {
        graph_.inputs.push_back({names_.take(name)});
    }
    for (const std::string& name : outputs) {
        graph_.outputs.push_back({names_.take(name)});
    }
}

std::string GraphBuilder::integer(std::int64_t value) {
    return constant("constant", {{}, std::vector{value}});
}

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

OnnxGraph GraphBuilder::finish(const std::vector<std::string>& results) && {
    for (std::size_t place = 0; place < results.size(); ++place) {
        if (results.size() > 1 || graph_.nodes.empty() ||
            graph_.nodes.back().outputs.front() != results[place]) {
            node("Identity", {results[place]});
        }
        graph_.nodes.back().outputs.front() = graph_.outputs[place].name;
    }
    drop_unused(graph_);
    return std::move(graph_);
}

}  // namespace tidemark::interop
