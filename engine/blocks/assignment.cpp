#include "engine/blocks/assignment.h"

#include "engine/blocks/catalogue.h"
#include "engine/model/property_text.h"
#include "engine/model/settings.h"
#include "engine/support/json.h"
#include "engine/support/text.h"

namespace tidemark {
namespace {

using KeyParts = std::span<const std::string_view>;

struct KeyPlace {
    Properties* stated;
    const PropertySpec* spec;
};

KeyPlace place_among(Properties& stated, const PropertySpecs& specs, std::string_view name) {
    if (const PropertySpec* spec = find_spec(specs, name)) {
        return {&stated, spec};
    }
    std::vector<std::string_view> names(specs.size());
    std::ranges::transform(specs, names.begin(), &PropertySpec::name);
    throw InputError(unknown_name("property", name, names));
}

/// A list that is left out is a copy of the block's first, and becomes one of its own here.
KeyPlace place_in(Graph& graph, KeyParts parts) {
    Node* node = graph.find(parts.front());
    if (node == nullptr) {
        std::vector<std::string_view> ids(graph.nodes.size());
        std::ranges::transform(graph.nodes, ids.begin(), &Node::id);
        throw InputError(unknown_name("block", parts.front(), ids));
    }
    const Block* block = find_block(node->type);
    if (block == nullptr ||
        (!block->lists.empty() && !node->lists.contains(block->lists.front()))) {
        reject("block '{}': {}", node->id, find_faults(*node).back());
    }
    if (parts.size() == 2) {
        return place_among(node->properties, block->properties, parts.back());
    }
    if (block->lists.empty()) {
        reject("block '{}' has no blocks inside it", node->id);
    }
    Graph& first = node->lists.find(block->lists.front())->second;
    if (block->lists.size() == 1) {
        const bool names_list =
            parts.size() > 3 && parts[1] == block->lists.front() && first.find(parts[1]) == nullptr;
        return place_in(first, parts.subspan(names_list ? 2 : 1));
    }
    if (parts.size() < 4 || std::ranges::count(block->lists, parts[1]) == 0) {
        reject("after '{}' comes {}, then a block, and then its property", node->id,
               joined(block->lists, " or "));
    }
    return place_in(node->lists.try_emplace(std::string(parts[1]), first).first->second,
                    parts.subspan(2));
}

KeyPlace place_of_key(Model& model, std::string_view key) {
    const std::vector<std::string_view> parts = split(key, '.');
    if (parts.front() == "nodes" && parts.size() > 2) {
        return place_in(model.graph, KeyParts(parts).subspan(1));
    }
    const std::vector<const Section*> sections = all_sections();
    const auto section = std::ranges::find(sections, parts.front(), &Section::name);
    if (parts.size() != 2 || section == sections.end()) {
        reject("needs SECTION.KEY=VALUE, where SECTION is one of {}; or nodes.PATH.PROPERTY=VALUE",
               joined(sections, ", ", [](const Section* known) { return known->name; }));
    }
    return place_among(model.*(*section)->stated, (*section)->specs, parts.back());
}

void add_keys(std::vector<std::string>& keys, const std::string& owner,
              const PropertySpecs& specs) {
    for (const PropertySpec& spec : specs) {
        keys.push_back(owner + "." + std::string(spec.name));
    }
}

void add_keys(std::vector<std::string>& keys, const std::string& prefix, const Graph& graph) {
    for (const Node& node : graph.nodes) {
        if (const Block* block = find_block(node.type)) {
            add_keys(keys, prefix + node.id, block->properties);
        }
        for (const auto& [key, list] : node.lists) {
            add_keys(keys, list_prefix(prefix + node.id, key), list);
        }
    }
}

}  // namespace

const PropertySpec& spec_of_key(const Model& model, std::string_view key) {
    Model copy = model;
    return *place_of_key(copy, key).spec;
}

std::optional<PropertyValue> parse_value(const PropertySpec& spec, std::string_view text) {
    const Json json = Json::parse(text, nullptr, false);
    if (json.is_null()) {
        return std::nullopt;
    }
    // A column may be called 2023, and people write .5 where JSON wants 0.5.
    const bool is_name = spec.kind == PropertyKind::text || spec.kind == PropertyKind::names ||
                         spec.kind == PropertyKind::path || spec.kind == PropertyKind::id;
    PropertyValue value = std::string(text);
    if (const std::optional<double> number = parse_finite(text);
        json.is_discarded() && number && !is_name) {
        value = from_json_value(*number);
    } else if (!json.is_discarded() && !(is_name && json.is_number())) {
        value = from_json_value(json);
    }
    if (const auto fault = find_fault(spec, value)) {
        throw InputError(*fault);
    }
    return value;
}

void assign(Model& model, std::string_view assignment) {
    const std::string_view key = assignment.substr(0, assignment.find('='));
    const auto [stated, spec] = place_of_key(model, key == assignment ? "" : key);
    const std::optional<PropertyValue> value =
        parse_value(*spec, assignment.substr(key.size() + 1));
    const std::string name(spec->name);
    if (value) {
        (*stated)[name] = *value;
    } else if (spec->initial) {
        reject("'{}' has no default", name);
    } else {
        stated->erase(name);
    }
}

std::vector<std::string> threshold_settings(const Model& model, std::string_view threshold) {
    std::vector<std::string> settings;
    for (const Node& node : model.graph.nodes) {
        if (node.type == "output") {
            settings.push_back(fmt::format("nodes.{}.threshold={}", node.id, threshold));
        }
    }
    return settings;
}

std::vector<std::string> keys_of(const Model& model) {
    std::vector<std::string> keys;
    add_keys(keys, "training", training_section().specs);
    add_keys(keys, "nodes.", model.graph);
    for (const Section* section : all_sections()) {
        if (section != &training_section()) {
            add_keys(keys, std::string(section->name), section->specs);
        }
    }
    return keys;
}

}  // namespace tidemark
