#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "engine/model/graph.h"

// Changes to a graph that keep its ids unique, its sources real and its wires free of cycles.

namespace tidemark {

/// One step down into a nested list.
struct ListStep {
    std::string owner;
    std::string list;

    bool operator==(const ListStep&) const = default;
};

/// The way from the top of a model to one of its lists.
using ListPath = std::vector<ListStep>;

/// Null if the path leads nowhere.
const Graph* find_list(const Graph& top, const ListPath& path);
Graph* find_list(Graph& top, const ListPath& path);

/// What the paths of that list's nodes begin with.
std::string path_prefix(const ListPath& path);

struct NodePlace {
    ListPath list;
    std::string id;
};

/// Where the node with a path such as "stage.conv1" is, if anywhere.
std::optional<NodePlace> locate(const Graph& top, std::string_view path);

using IdSet = std::set<std::string>;

IdSet ids_of(const Graph& graph);

/// Hands out ids that are free in a list: the one wished for, or that with a number.
class IdPool {
public:
    explicit IdPool(const Graph& graph);

    std::string take(const std::string& wish);

private:
    IdSet taken_;
    /// By stem, so that many copies cost no more each than one.
    std::map<std::string, int> last_numbers_;
};

/// Adds a node under its own id, or under that id with a number if it is taken. Returns the id.
std::string add_node(Graph& graph, Node node);

/// Removes a node. Whatever read it reads the node's first source instead.
void remove_node(Graph& graph, const std::string& id);
void remove_nodes(Graph& graph, const IdSet& ids);

/// Removes every such node, in nested lists too, each as remove_node() does.
void remove_nodes_if(Graph& graph, const std::function<bool(const Node&)>& is_unwanted);
void remove_nodes_of_type(Graph& graph, std::string_view type);

/// Calls `visit` on every node, in nested lists too, the outer ones first.
void for_each_node(Graph& graph, const std::function<void(Node&)>& visit);

/// Throws an InputError if the new id is invalid or taken.
void rename_node(Graph& graph, const std::string& id, const std::string& new_id);

bool would_form_cycle(const Graph& graph, std::string_view source, std::string_view reader);

/// Makes `source` feed `reader`. If that already has `max_sources`, its last one gives way.
/// Throws an InputError if the wire would close a cycle.
void connect(Graph& graph, const std::string& source, const std::string& reader,
             std::size_t max_sources);

/// Removes the wire into the given place among a node's sources.
void disconnect(Graph& graph, const std::string& reader, std::size_t place);

/// Makes `id` read `source`, and everything that read `source` read `id`.
void insert_after(Graph& graph, const std::string& source, const std::string& id);

/// Makes `id` read `source`, and `reader` read `id` in its place.
void insert_between(Graph& graph, const std::string& source, const std::string& reader,
                    const std::string& id);

/// Whatever read `from`, the list's result included, reads `to`.
void redirect_readers(Graph& graph, const std::string& from, const std::string& to);

/// Keeps saved files reading from the input down, with few `from` entries. Throws an InputError if
/// the wires form a cycle.
void sort_by_dependency(Graph& graph);

}  // namespace tidemark
