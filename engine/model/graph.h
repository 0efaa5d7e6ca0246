#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "engine/model/property.h"

namespace tidemark {

struct Node;

/// Within a nested list, the id of the list's input.
constexpr std::string_view list_input = "in";

/// The properties by which a node names another of its list: to run it, or to share its weight.
constexpr std::string_view reference_key = "of";
constexpr std::string_view tied_key = "tied";

/// A list of nodes. Its ids are unique, every source exists, and its wires form no cycle.
struct Graph {
    std::vector<Node> nodes;
    /// For a nested list, the id of its result. Empty at the top of a model.
    std::string result;

    bool is_nested() const { return !result.empty(); }
    const Node* find(std::string_view id) const;
    Node* find(std::string_view id);
    std::vector<const Node*> of_type(std::string_view type) const;
    bool operator==(const Graph& other) const;
};

struct Position {
    double x = 0;
    double y = 0;

    bool operator==(const Position&) const = default;
};

struct Node {
    std::string id;
    std::string type;
    std::string label;
    /// Always explicit here, though a file may leave them out.
    std::vector<std::string> sources;
    Properties properties;
    /// Nested lists by their key: "nodes", "f" or "g".
    std::map<std::string, Graph, std::less<>> lists;
    std::optional<Position> position;

    /// The id that its `of` or `tied` names; empty if it has neither.
    std::string reference() const;
    void set_reference(std::string other);
    /// Whether it is the model's input or its output.
    bool is_terminal() const { return type == "input" || type == "output"; }
    /// Whether it is to be treated as deleted, its first source going to its readers.
    bool is_bypassed() const;

    bool operator==(const Node&) const = default;
};

/// What is wrong with an id for a node of this graph, leaving aside whether it is taken.
std::optional<std::string> find_id_fault(const Graph& graph, std::string_view id);

/// Places in `graph.nodes`, each after its sources and otherwise in the list's order.
/// Throws an InputError if the wires form a cycle.
std::vector<std::size_t> dependency_order(const Graph& graph);

/// The ids of `last` and of everything that leads to it.
std::set<std::string, std::less<>> upstream_of(const Graph& graph, std::string_view last);

/// What the paths of a nested list's nodes begin with: "stage." or "body.f.".
std::string list_prefix(std::string_view owner_path, std::string_view list);

/// Whether a path is that of `owner`, or of a block inside it.
bool is_within(std::string_view path, std::string_view owner);

}  // namespace tidemark
