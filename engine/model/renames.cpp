#include "engine/model/renames.h"

#include <algorithm>
#include <set>

namespace tidemark {

namespace {

/// An unfinished model may ask for any number of repeats.
constexpr std::size_t max_instances = 200'000;

struct BlockInstance {
    std::string path;
    const Node* node = nullptr;
};

void list_instances(const Graph& graph, const std::string& prefix,
                    std::vector<BlockInstance>& found) {
    for (const Node& node : graph.nodes) {
        found.push_back({prefix + node.id, &node});
        const auto stated = node.properties.find("repeat");
        const std::int64_t repeats =
            stated != node.properties.end() && stated->second.is<std::int64_t>()
                ? stated->second.integer()
                : 1;
        for (std::int64_t repeat = 0;
             !node.lists.empty() && repeat < std::min<std::int64_t>(repeats, max_instances) &&
             found.size() < max_instances;
             ++repeat) {
            const std::string owner = prefix + node.id + "." + std::to_string(repeat);
            for (const auto& [key, list] : node.lists) {
                list_instances(list, list_prefix(owner, key), found);
            }
            if (const auto f = node.lists.find("f");
                f != node.lists.end() && !node.lists.contains("g")) {
                list_instances(f->second, list_prefix(owner, "g"), found);
            }
        }
    }
}

using InstancesByType = std::map<std::string, std::vector<BlockInstance>>;

InstancesByType only_in(const std::vector<BlockInstance>& own,
                        const std::vector<BlockInstance>& other) {
    std::set<std::string_view> shared;
    for (const BlockInstance& instance : other) {
        shared.insert(instance.path);
    }
    InstancesByType found;
    for (const BlockInstance& instance : own) {
        if (instance.node->lists.empty() && !shared.contains(instance.path)) {
            found[instance.node->type].push_back(instance);
        }
    }
    return found;
}

void pair_by_id(const std::vector<BlockInstance>& gone, const std::vector<BlockInstance>& come,
                Renames& renames) {
    std::multimap<std::string_view, const BlockInstance*> free;
    for (const BlockInstance& instance : come) {
        free.emplace(instance.node->id, &instance);
    }
    for (const BlockInstance& instance : gone) {
        if (const auto [first, end] = free.equal_range(instance.node->id); first != end) {
            renames[instance.path] = first->second->path;
            free.erase(first);
        }
    }
}

}  // namespace

Renames find_renames(const Graph& before, const Graph& after) {
    std::vector<BlockInstance> former;
    std::vector<BlockInstance> present;
    list_instances(before, "", former);
    list_instances(after, "", present);
    InstancesByType arrivals = only_in(present, former);
    Renames renames;
    for (const auto& [type, gone] : only_in(former, present)) {
        const std::vector<BlockInstance>& come = arrivals[type];
        if (come.size() != gone.size()) {
            pair_by_id(gone, come, renames);
            continue;
        }
        for (std::size_t place = 0; place < gone.size(); ++place) {
            renames[gone[place].path] = come[place].path;
        }
    }
    return renames;
}

Renames chained(Renames first, const Renames& second) {
    Renames rest = second;
    for (auto& [stored, present] : first) {
        if (const auto next = rest.extract(present)) {
            present = next.mapped();
        }
    }
    // A block that took a name which another had given up has no weights under it.
    first.merge(rest);
    std::erase_if(first, [](const auto& entry) { return entry.first == entry.second; });
    return first;
}

}  // namespace tidemark
