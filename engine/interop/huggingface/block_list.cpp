#include "engine/interop/huggingface/block_list.h"

#include <fmt/format.h>

#include "engine/blocks/catalogue.h"
#include "engine/model/edits.h"

namespace tidemark::interop {

void erase_defaults(Node& node) {
    std::erase_if(node.properties, [&specs = find_block(node.type)->properties](const auto& entry) {
        return find_spec(specs, entry.first)->fallback == entry.second;
    });
}

BlockList& BlockList::add(const std::string& id, std::string type, Properties properties) {
    Node node{.id = id, .type = std::move(type), .properties = std::move(properties)};
    erase_defaults(node);  // a file reads best without them
    if (node.type != "input") {
        node.sources = {last()};
    }
    node.id = IdPool(graph_).take(id);
    graph_.nodes.push_back(std::move(node));
    return *this;
}

BlockList& BlockList::from(std::vector<std::string> sources) {
    graph_.nodes.back().sources = std::move(sources);
    return *this;
}

BlockList& BlockList::bind(Binding binding, const std::string& within) {
    binding.name.insert(0, scope_);
    bindings_[within.empty() ? last() : last() + "." + within] = std::move(binding);
    return *this;
}

void BlockList::dropout(double rate, const std::string& type) {
    if (rate > 0) {
        add(type, type, {{"rate", rate}});
    }
}

void BlockList::residual(const std::string& source, const std::string& activation) {
    const std::string branch = last();
    add("sum", "add", {{"activation", activation}}).from({source, branch});
}

void BlockList::repeat(const std::string& id, BlockList unit) {
    unit.graph_.result = unit.last();
    std::int64_t count = 0;
    if (!graph_.nodes.empty() && graph_.nodes.back().type == "group" &&
        graph_.nodes.back().lists.at("nodes") == unit.graph_) {
        PropertyValue& stated =
            graph_.nodes.back().properties.try_emplace("repeat", 1).first->second;
        count = stated.integer();
        stated = count + 1;
    } else {
        add_group(id, std::move(unit.graph_));
    }
    take_bindings(fmt::format("{}.{}.", last(), count), std::move(unit.bindings_));
}

void BlockList::group(const std::string& id, BlockList list) {
    if (list.graph_.nodes.size() != 1 || list.graph_.nodes.front().type != "group") {
        list.graph_.result = list.last();
        add_group(id, std::move(list.graph_));
        take_bindings(last() + ".0.", std::move(list.bindings_));
        return;
    }
    // A lone group needs no other around it.
    Node& only = list.graph_.nodes.front();
    add_group(id, std::move(only.lists.at("nodes")));
    graph_.nodes.back().properties = std::move(only.properties);
    for (auto& [name, binding] : list.bindings_) {
        bindings_[last() + name.substr(only.id.size())] = std::move(binding);
    }
}

std::string BlockList::last() const {
    return graph_.nodes.empty() ? std::string(list_input) : graph_.nodes.back().id;
}

void BlockList::add_group(const std::string& id, Graph list) {
    add(id, "group");
    graph_.nodes.back().lists["nodes"] = std::move(list);
}

void BlockList::take_bindings(const std::string& prefix, Bindings bindings) {
    for (auto& [name, binding] : bindings) {
        bindings_[prefix + name] = std::move(binding);
    }
}

}  // namespace tidemark::interop
