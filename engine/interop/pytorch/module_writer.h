#pragma once

#include <map>
#include <set>

#include "engine/interop/pytorch/block_code.h"
#include "engine/interop/pytorch/class_code.h"

namespace tidemark::interop {

/// Writes a class for each nested list of a frozen model, inner ones first.
class ModuleWriter {
public:
    /// The body for a list whose result is the node `result`. `path` is the list's prefix.
    RepeatCode write_list(const Graph& graph, const std::string& result, const std::string& path,
                          const Shape& input);

    const std::vector<std::string>& classes() const { return classes_; }
    /// The scripts whose definitions the classes use.
    const std::set<std::string>& helpers() const { return helpers_; }

private:
    BlockCode write_node(const Graph& graph, const Node& node, const std::string& path,
                         const std::vector<Variable>& sources, UniqueNames& locals);
    BlockCode write_group(const Node& node, const std::string& path, const Variable& x);
    std::string reversible_layer(const Node& node, const std::string& path, const Shape& input);
    /// The call that makes an instance. A list that comes again with the same code has one class.
    std::string define(const std::string& path, const ClassCode& code, const Shape& input);

    std::vector<std::string> classes_;
    std::set<std::string> helpers_;
    /// By a list's path, and then its code.
    std::map<std::pair<std::string, std::string>, std::string> defined_;
    UniqueNames class_names_;
};

}  // namespace tidemark::interop
