#pragma once

#include <map>
#include <set>

#include "engine/interop/pytorch/block_code.h"
#include "engine/interop/pytorch/class_code.h"

namespace tidemark::interop {

/// Writes a class for each nested list of a frozen model, inner ones first.
class ModuleWriter {
public:
    /// Adds a list's layers and statements to `code`, and returns its results. `variables` are the
    /// inputs, by the ids of the nodes that give them, and `path` is the list's prefix.
    std::vector<Variable> write_nodes(const Graph& graph, const std::vector<std::string>& results,
                                      const std::string& path,
                                      std::map<std::string, Variable> variables,
                                      UniqueNames& locals, ClassCode& code);

    const std::vector<std::string>& classes() const { return classes_; }
    /// The scripts whose definitions the classes use.
    const std::set<std::string>& helpers() const { return helpers_; }

private:
    /// One repeat of a nested list.
    RepeatCode write_list(const Graph& graph, const std::string& path, const Variable& input);
    BlockCode write_node(const Graph& graph, const Node& node, const std::string& path,
                         const std::vector<Variable>& sources, UniqueNames& locals);
    BlockCode write_group(const Node& node, const std::string& path, const Variable& x);
    std::string reversible_layer(const Node& node, const std::string& path, Variable input);
    /// The call that makes an instance. A list that comes again with the same code has one class.
    std::string define(const std::string& path, const ClassCode& code, const Shape& input);

    std::vector<std::string> classes_;
    std::set<std::string> helpers_;
    /// By a list's path, and then its code.
    std::map<std::pair<std::string, std::string>, std::string> defined_;
    UniqueNames class_names_;
};

}  // namespace tidemark::interop
