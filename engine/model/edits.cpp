#include "engine/model/edits.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "engine/support/error.h"

namespace tidemark {
namespace {

template <class SomeGraph>
SomeGraph* descend(SomeGraph* graph, const ListPath& path) {
    for (const ListStep& step : path) {
        auto* owner = graph->find(step.owner);
        if (owner == nullptr || !owner->lists.contains(step.list)) {
            return nullptr;
        }
        graph = &owner->lists.at(step.list);
    }
    return graph;
}

Node& node_of(Graph& graph, const std::string& id) {
    Node* node = graph.find(id);
    if (node == nullptr) {
        throw std::logic_error("no node has the id " + id);
    }
    return *node;
}

}  // namespace

const Graph* find_list(const Graph& top, const ListPath& path) {
    return descend(&top, path);
}

Graph* find_list(Graph& top, const ListPath& path) {
    return descend(&top, path);
}

std::string path_prefix(const ListPath& path) {
    std::string prefix;
    for (const ListStep& step : path) {
        prefix = list_prefix(prefix.append(step.owner), step.list);
    }
    return prefix;
}

std::optional<NodePlace> locate(const Graph& top, std::string_view path) {
    const Node* node = top.find(path.substr(0, path.find('.')));
    if (node == nullptr) {
        return std::nullopt;
    }
    for (const auto& [key, list] : node->lists) {
        const std::string prefix = list_prefix(node->id, key);
        if (auto place = path.starts_with(prefix) ? locate(list, path.substr(prefix.size()))
                                                  : std::nullopt) {
            place->list.insert(place->list.begin(), {node->id, key});
            return place;
        }
    }
    return NodePlace{{}, node->id};
}

IdPool::IdPool(const Graph& graph) : taken_(ids_of(graph)) {
    if (graph.is_nested()) {
        taken_.emplace(list_input);
    }
}

std::string IdPool::take(const std::string& wish) {
    const std::string stem = wish.substr(0, wish.find_last_not_of("0123456789") + 1);
    int& number = last_numbers_.try_emplace(stem, 1).first->second;
    std::string id = wish;
    while (!taken_.insert(id).second) {
        id = stem + std::to_string(++number);
    }
    return id;
}

std::string add_node(Graph& graph, Node node) {
    node.id = IdPool(graph).take(node.id);
    return graph.nodes.emplace_back(std::move(node)).id;
}

IdSet ids_of(const Graph& graph) {
    IdSet ids;
    for (const Node& node : graph.nodes) {
        ids.insert(node.id);
    }
    return ids;
}

void remove_nodes(Graph& graph, const IdSet& ids) {
    if (ids.empty()) {
        return;
    }
    // What is read in place of each; empty for nothing.
    std::map<std::string, std::string> heirs;
    const auto heir_of = [&](const std::string& id) {
        return heirs.contains(id) ? heirs.at(id) : id;
    };
    for (const std::size_t place : dependency_order(graph)) {
        Node& node = graph.nodes[place];
        std::ranges::transform(node.sources, node.sources.begin(), heir_of);
        std::erase(node.sources, "");
        if (ids.contains(node.id)) {
            heirs[node.id] = node.sources.empty() ? "" : node.sources.front();
        }
    }
    if (graph.is_nested()) {
        const std::string result = heir_of(graph.result);
        graph.result = result.empty() ? list_input : result;
    }
    std::erase_if(graph.nodes, [&](const Node& node) { return ids.contains(node.id); });
}

void remove_node(Graph& graph, const std::string& id) {
    remove_nodes(graph, {id});
}

void remove_nodes_if(Graph& graph, const std::function<bool(const Node&)>& is_unwanted) {
    IdSet unwanted;
    for (Node& node : graph.nodes) {
        if (is_unwanted(node)) {
            unwanted.insert(node.id);
        }
        for (auto& [key, list] : node.lists) {
            remove_nodes_if(list, is_unwanted);
        }
    }
    remove_nodes(graph, unwanted);
}

void remove_nodes_of_type(Graph& graph, std::string_view type) {
    remove_nodes_if(graph, [&](const Node& node) { return node.type == type; });
}

void for_each_node(Graph& graph, const std::function<void(Node&)>& visit) {
    for (Node& node : graph.nodes) {
        visit(node);
        for (auto& [key, list] : node.lists) {
            for_each_node(list, visit);
        }
    }
}

void rename_node(Graph& graph, const std::string& id, const std::string& new_id) {
    if (const auto fault = find_id_fault(graph, new_id)) {
        throw InputError(*fault);
    }
    if (new_id != id && graph.find(new_id) != nullptr) {
        reject("another block already has the id '{}'", new_id);
    }
    const std::string old_id = std::exchange(node_of(graph, id).id, new_id);
    redirect_readers(graph, old_id, new_id);
    for (Node& node : graph.nodes) {
        if (node.reference() == old_id) {
            node.set_reference(new_id);
        }
    }
}

bool would_form_cycle(const Graph& graph, std::string_view source, std::string_view reader) {
    return upstream_of(graph, source).contains(reader);
}

void connect(Graph& graph, const std::string& source, const std::string& reader,
             std::size_t max_sources) {
    if (would_form_cycle(graph, source, reader)) {
        reject("a wire from '{}' to '{}' would close a cycle", source, reader);
    }
    std::vector<std::string>& sources = node_of(graph, reader).sources;
    sources.resize(std::min(sources.size(), max_sources - 1));
    sources.push_back(source);
    sort_by_dependency(graph);
}

void disconnect(Graph& graph, const std::string& reader, std::size_t place) {
    std::vector<std::string>& sources = node_of(graph, reader).sources;
    sources.erase(sources.begin() + static_cast<std::ptrdiff_t>(place));
}

void insert_after(Graph& graph, const std::string& source, const std::string& id) {
    redirect_readers(graph, source, id);
    connect(graph, source, id, 1);
}

void insert_between(Graph& graph, const std::string& source, const std::string& reader,
                    const std::string& id) {
    std::ranges::replace(node_of(graph, reader).sources, source, id);
    connect(graph, source, id, 1);
}

void redirect_readers(Graph& graph, const std::string& from, const std::string& to) {
    for (Node& node : graph.nodes) {
        std::ranges::replace(node.sources, from, to);
    }
    if (graph.result == from) {
        graph.result = to;
    }
}

void sort_by_dependency(Graph& graph) {
    std::vector<Node> sorted;
    for (const std::size_t place : dependency_order(graph)) {
        sorted.push_back(std::move(graph.nodes[place]));
    }
    graph.nodes = std::move(sorted);
}

}  // namespace tidemark
