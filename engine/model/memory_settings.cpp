#include "engine/model/memory_settings.h"

#include <array>

#include "engine/model/edits.h"
#include "engine/model/property_text.h"
#include "engine/model/settings.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

constexpr std::array memory_keys{"buffers", "implementation", "implementation_inverse"};

/// Calls `visit(node, its counterpart)` for the nodes that both graphs have, at any depth. A node
/// whose id is gone goes with one that has taken its place under a new id.
template <class SomeGraph, class Visit>
void for_each_pair(SomeGraph& graph, const Graph& other, const Visit& visit) {
    std::map<std::string_view, const Node*> others;
    for (const Node& node : other.nodes) {
        others[node.id] = &node;
    }
    const IdSet own = ids_of(graph);
    for (std::size_t place = 0; place < graph.nodes.size(); ++place) {
        auto& node = graph.nodes[place];
        const bool is_renamed = !others.contains(node.id) &&
                                other.nodes.size() == graph.nodes.size() &&
                                !own.contains(other.nodes[place].id);
        const Node* found = is_renamed ? &other.nodes[place] : others[node.id];
        if (found == nullptr || found->type != node.type) {
            continue;
        }
        const Node& counterpart = *found;
        visit(node, counterpart);
        for (auto& [key, list] : node.lists) {
            if (counterpart.lists.contains(key)) {
                for_each_pair(list, counterpart.lists.at(key), visit);
            }
        }
    }
}

std::string stated_text(const Properties& properties, const char* key) {
    return properties.contains(key) ? to_text(properties.at(key)) : fmt::format("default {}", key);
}

}  // namespace

Model with_memory_settings(Model model, const Model& edited) {
    model.memory = edited.memory;
    for_each_pair(model.graph, edited.graph, [](Node& node, const Node& other) {
        for (const char* key : memory_keys) {
            node.properties.erase(key);
            if (other.properties.contains(key)) {
                node.properties[key] = other.properties.at(key);
            }
        }
    });
    return model;
}

std::string describe_memory_change(const Model& before, const Model& after) {
    std::vector<std::string> changes;
    if (const auto limit = memory_limit(after); limit != memory_limit(before)) {
        changes.push_back("limit " + (limit ? format_bytes(*limit) : "auto"));
    }
    if (const auto budget = memory_budget(after); budget != memory_budget(before)) {
        changes.push_back(budget ? "budget " + format_bytes(*budget) : "no budget");
    }
    if (const std::string now = stated_text(after.memory, "buffers");
        now != stated_text(before.memory, "buffers")) {
        changes.push_back(now);
    }
    for_each_pair(after.graph, before.graph, [&](const Node& node, const Node& former) {
        for (const char* key : memory_keys) {
            if (const std::string now = stated_text(node.properties, key);
                now != stated_text(former.properties, key)) {
                changes.push_back(node.id + ": " + now);
            }
        }
    });
    return joined_at_most(changes, 3, ", ");
}

Model storing_everything(Model model) {
    model.memory = {{"buffers", "fresh"}};
    for_each_node(model.graph, [](Node& node) {
        node.properties.erase("buffers");
        if (node.type == "reversible") {
            node.properties["implementation"] = "store";
            node.properties["implementation_inverse"] = "store";
        }
    });
    return model;
}

}  // namespace tidemark
