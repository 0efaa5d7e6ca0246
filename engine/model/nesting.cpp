#include "engine/model/nesting.h"

#include <algorithm>

#include "engine/support/error.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

constexpr std::int64_t max_ungrouped = 10'000;

template <class Visit>
void for_each_size(Graph& list, const Visit& visit) {
    for (Node& node : list.nodes) {
        for (auto& [name, value] : node.properties) {
            if (name == "channels" || name == "features") {
                visit(value);
            }
        }
    }
}

std::string quoted_ids(const IdSet& ids) {
    return joined(ids, " and ", [](const std::string& id) { return "'" + id + "'"; });
}

/// Where wires cross the edge of some nodes.
struct Boundary {
    /// The outer nodes that are read inside.
    IdSet sources;
    /// The inner nodes that are read outside.
    IdSet results;
};

Boundary find_boundary(const Graph& graph, const IdSet& ids) {
    Boundary boundary;
    for (const Node& node : graph.nodes) {
        const bool is_inside = ids.contains(node.id);
        if (is_inside && node.is_terminal()) {
            reject("the {} block '{}' cannot go inside another", node.type, node.id);
        }
        if (const std::string owner = node.reference();
            !owner.empty() && ids.contains(owner) != is_inside && graph.find(owner) != nullptr) {
            reject("'{}' uses '{}', so they must stay in one list", node.id, owner);
        }
        for (const std::string& source : node.sources) {
            if (ids.contains(source) != is_inside) {
                (is_inside ? boundary.sources : boundary.results).insert(source);
            }
        }
    }
    if (ids.contains(graph.result)) {
        boundary.results.insert(graph.result);
    }
    if (boundary.sources.size() > 1) {
        reject("a nested list has one input, but these blocks read {}",
               quoted_ids(boundary.sources));
    }
    if (boundary.results.size() > 1) {
        reject("a nested list has one result, but other blocks read {}",
               quoted_ids(boundary.results));
    }
    return boundary;
}

/// Gives the nodes ids from the pool. Their list's input becomes `input`, if it has one.
void take_ids(Graph& list, IdPool& pool, const std::string& input) {
    std::map<std::string, std::string> renamed;
    if (list.is_nested()) {
        renamed[std::string(list_input)] = input;
    }
    for (Node& node : list.nodes) {
        node.id = renamed[node.id] = pool.take(node.id);
    }
    const auto follow = [&](const std::string& id) {
        return renamed.contains(id) ? renamed.at(id) : id;
    };
    for (Node& node : list.nodes) {
        std::ranges::transform(node.sources, node.sources.begin(), follow);
        std::erase(node.sources, "");
        if (const std::string owner = node.reference(); !owner.empty()) {
            node.set_reference(follow(owner));
        }
    }
    list.result = follow(list.result);
}

std::vector<std::string> append_nodes(Graph& graph, Graph added) {
    std::vector<std::string> ids;
    ids.reserve(added.nodes.size());
    for (Node& node : added.nodes) {
        ids.push_back(graph.nodes.emplace_back(std::move(node)).id);
    }
    return ids;
}

}  // namespace

Graph extract(const Graph& graph, const IdSet& ids) {
    Graph part;
    for (const Node& node : graph.nodes) {
        if (ids.contains(node.id)) {
            std::erase_if(part.nodes.emplace_back(node).sources,
                          [&](const std::string& source) { return !ids.contains(source); });
        }
    }
    return part;
}

std::vector<std::string> merge(Graph& graph, Graph added) {
    IdPool pool(graph);
    take_ids(added, pool, "");
    return append_nodes(graph, std::move(added));
}

std::string nest(Graph& graph, const IdSet& ids, Node owner, const std::string& key) {
    if (ids.empty()) {
        reject("select some blocks first");
    }
    if (!graph.is_nested() && ids.contains(std::string(list_input))) {
        reject("in a nested list 'in' is the list's input; rename that block first");
    }
    const Boundary boundary = find_boundary(graph, ids);
    sort_by_dependency(graph);
    Graph inner;
    std::ranges::copy_if(graph.nodes, std::back_inserter(inner.nodes),
                         [&](const Node& node) { return ids.contains(node.id); });
    inner.result = boundary.results.empty() ? inner.nodes.back().id : *boundary.results.begin();
    if (boundary.sources.empty()) {
        inner.nodes.front().sources = {std::string(list_input)};
    } else {
        redirect_readers(inner, *boundary.sources.begin(), std::string(list_input));
    }

    std::string id = owner.id = IdPool(graph).take(owner.id);
    owner.sources.assign(boundary.sources.begin(), boundary.sources.end());
    owner.position = inner.nodes.front().position;
    redirect_readers(graph, std::string(inner.result), id);
    Node& first = *graph.find(inner.nodes.front().id);
    owner.lists = {{key, std::move(inner)}};
    first = std::move(owner);
    std::erase_if(graph.nodes, [&](const Node& node) { return ids.contains(node.id); });
    sort_by_dependency(graph);
    return id;
}

std::vector<std::vector<std::string>> ungroup(Graph& graph, const std::string& id) {
    Node group = *graph.find(id);
    if (group.type != "group" || !group.lists.contains("nodes")) {
        reject("'{}' is not a group", id);
    }
    const auto stated = group.properties.extract("repeat");
    const std::int64_t repeats =
        stated && stated.mapped().is<std::int64_t>() ? stated.mapped().integer() : 1;
    Graph& inner = group.lists.at("nodes");
    if (repeats > max_ungrouped / std::max<std::int64_t>(std::ssize(inner.nodes), 1)) {
        reject("'{}' would become more than {} blocks", id, format_count(max_ungrouped));
    }
    group.properties.erase("dims");
    for (Node& node : inner.nodes) {
        node.properties.insert(group.properties.begin(), group.properties.end());  // as inherited
    }

    // The group stands in for the last repeat's result until it goes.
    IdPool pool(graph);
    std::string last = group.sources.empty() ? "" : group.sources.front();
    std::vector<std::vector<std::string>> added;
    const auto after = std::ranges::find(graph.nodes, id, &Node::id) - graph.nodes.begin();
    const auto old_size = std::ssize(graph.nodes);
    for (std::int64_t repeat = 0; repeat < repeats; ++repeat) {
        Graph copy = inner;
        take_ids(copy, pool, last);
        last = copy.result;
        added.push_back(append_nodes(graph, std::move(copy)));
    }
    std::rotate(graph.nodes.begin() + after, graph.nodes.begin() + old_size, graph.nodes.end());
    graph.find(id)->sources.assign(last.empty() ? 0 : 1, last);
    remove_node(graph, id);
    return added;
}

void pin_sizes(Graph& list, std::int64_t list_channels) {
    for_each_size(list, [&](PropertyValue& size) {
        if (const auto multiple = multiple_of_input(size)) {
            size = *multiple * list_channels;
        }
    });
}

void loosen_sizes(Graph& list, std::int64_t list_channels) {
    for_each_size(list, [&](PropertyValue& size) {
        if (size.is<std::int64_t>() && size.integer() % list_channels == 0) {
            const std::int64_t multiple = size.integer() / list_channels;
            const PropertyValue loose = multiple == 1 ? "in" : fmt::format("in*{}", multiple);
            size = multiple_of_input(loose) ? loose : size;
        }
    });
    for (Node& node : list.nodes) {
        if (node.lists.contains("nodes") && node.sources == std::vector{std::string(list_input)}) {
            loosen_sizes(node.lists.at("nodes"), list_channels);
        }
    }
}

}  // namespace tidemark
