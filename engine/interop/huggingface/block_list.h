#pragma once

#include "engine/interop/huggingface/binding.h"
#include "engine/model/graph.h"

namespace tidemark::interop {

/// Leaves only the properties that depart from their defaults.
void erase_defaults(Node& node);

/// Builds a list of blocks, and records where their weights lie in a published `state_dict`.
class BlockList {
public:
    /// What the names of its published modules begin with.
    explicit BlockList(std::string scope = "") : scope_(std::move(scope)) {}

    /// An empty list for a group, within this one's scope.
    BlockList nested(const std::string& scope = "") const { return BlockList(scope_ + scope); }
    /// For what follows.
    void set_scope(std::string scope) { scope_ = std::move(scope); }

    /// Adds a block that reads the last one. A taken id gets a number.
    BlockList& add(const std::string& id, std::string type, Properties properties = {});
    /// These two say more of the last block.
    BlockList& from(std::vector<std::string> sources);
    /// `within` is one of the block's layers or weights; empty for them all.
    BlockList& bind(Binding binding, const std::string& within = "");
    BlockList& bind(const std::string& module) { return bind(Binding{module}); }

    /// Adds nothing at a rate of 0.
    void dropout(double rate, const std::string& type = "dropout");
    /// Adds `source` to the last block's output.
    void residual(const std::string& source, const std::string& activation = "none");
    /// Adds a list as a group or, if the last block is a group just like it, as a further repeat.
    void repeat(const std::string& id, BlockList unit);
    /// Adds a list as one card.
    void group(const std::string& id, BlockList list);

    /// The id of the last block, or of the list's input.
    std::string last() const;
    const Graph& graph() const { return graph_; }
    const Bindings& bindings() const { return bindings_; }

private:
    void add_group(const std::string& id, Graph list);
    void take_bindings(const std::string& prefix, Bindings bindings);

    std::string scope_;
    Graph graph_;
    Bindings bindings_;
};

}  // namespace tidemark::interop
