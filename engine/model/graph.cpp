#include "engine/model/graph.h"

#include <algorithm>
#include <queue>
#include <utility>

#include "engine/support/error.h"

namespace tidemark {
namespace {

using Links = std::vector<std::vector<std::size_t>>;

/// For each node, the places of its sources.
Links source_places(const Graph& graph) {
    std::map<std::string_view, std::size_t> places;
    for (const Node& node : graph.nodes) {
        places.emplace(node.id, places.size());
    }
    Links sources(graph.nodes.size());
    for (std::size_t place = 0; place < sources.size(); ++place) {
        for (const std::string& source : graph.nodes[place].sources) {
            if (const auto found = places.find(source); found != places.end()) {
                sources[place].push_back(found->second);
            }
        }
    }
    return sources;
}

/// Every node that still waits has a source that waits, so going upstream must come round again.
std::size_t find_node_on_cycle(const Links& sources, const std::vector<std::size_t>& waiting_for) {
    const auto waits = [&](std::size_t place) { return waiting_for[place] > 0; };
    std::size_t place = 0;
    while (!waits(place)) {
        ++place;
    }
    for (std::size_t hop = 0; hop < sources.size(); ++hop) {
        place = *std::ranges::find_if(sources[place], waits);
    }
    return place;
}

}  // namespace

const Node* Graph::find(std::string_view id) const {
    const auto found = std::ranges::find(nodes, id, &Node::id);
    return found == nodes.end() ? nullptr : &*found;
}

Node* Graph::find(std::string_view id) {
    const auto found = std::ranges::find(nodes, id, &Node::id);
    return found == nodes.end() ? nullptr : &*found;
}

std::vector<const Node*> Graph::of_type(std::string_view type) const {
    std::vector<const Node*> found;
    for (const Node& node : nodes) {
        if (node.type == type) {
            found.push_back(&node);
        }
    }
    return found;
}

bool Graph::operator==(const Graph& other) const = default;

std::string Node::reference() const {
    const auto found = properties.find(properties.contains(tied_key) ? tied_key : reference_key);
    return found != properties.end() && found->second.is<std::string>() ? found->second.text() : "";
}

void Node::set_reference(std::string other) {
    properties[std::string(properties.contains(tied_key) ? tied_key : reference_key)] =
        std::move(other);
}

bool Node::is_bypassed() const {
    const auto found = properties.find("bypass");
    return found != properties.end() && found->second == true && !is_terminal();
}

std::optional<std::string> find_id_fault(const Graph& graph, std::string_view id) {
    const auto is_allowed = [](char letter) {
        return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
               (letter >= '0' && letter <= '9') || letter == '_' || letter == '-';
    };
    if (id.empty() || !std::ranges::all_of(id, is_allowed)) {
        return "an id is made of letters, digits, '_' and '-'; free text goes in 'label'";
    }
    if (graph.is_nested() && id == list_input) {
        return "in a nested list the id 'in' stands for the list's input";
    }
    return std::nullopt;
}

std::vector<std::size_t> dependency_order(const Graph& graph) {
    const Links sources = source_places(graph);
    Links readers(sources.size());
    std::vector<std::size_t> waiting_for(sources.size());
    std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> ready;
    for (std::size_t place = 0; place < sources.size(); ++place) {
        waiting_for[place] = sources[place].size();
        for (const std::size_t source : sources[place]) {
            readers[source].push_back(place);
        }
        if (sources[place].empty()) {
            ready.push(place);
        }
    }
    std::vector<std::size_t> order;
    while (!ready.empty()) {
        order.push_back(ready.top());
        ready.pop();
        for (const std::size_t reader : readers[order.back()]) {
            if (--waiting_for[reader] == 0) {
                ready.push(reader);
            }
        }
    }
    if (order.size() < sources.size()) {
        reject("block '{}' feeds itself: its wires form a cycle",
               graph.nodes[find_node_on_cycle(sources, waiting_for)].id);
    }
    return order;
}

std::set<std::string, std::less<>> upstream_of(const Graph& graph, std::string_view last) {
    std::set<std::string, std::less<>> found{std::string(last)};
    std::vector<std::size_t> order = dependency_order(graph);
    std::ranges::reverse(order);
    for (const std::size_t place : order) {
        if (const Node& node = graph.nodes[place]; found.contains(node.id)) {
            found.insert(node.sources.begin(), node.sources.end());
        }
    }
    return found;
}

std::string list_prefix(std::string_view owner_path, std::string_view list) {
    return list == "nodes" ? fmt::format("{}.", owner_path)
                           : fmt::format("{}.{}.", owner_path, list);
}

bool is_within(std::string_view path, std::string_view owner) {
    return path.starts_with(owner) && (path.size() == owner.size() || path[owner.size()] == '.');
}

}  // namespace tidemark
