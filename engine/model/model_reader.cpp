#include <algorithm>
#include <array>
#include <cmath>

#include "engine/model/model_file.h"
#include "engine/model/property_text.h"
#include "engine/model/settings.h"
#include "engine/support/error.h"
#include "engine/support/files.h"
#include "engine/support/json.h"
#include "engine/support/text.h"

namespace tidemark {
namespace {

constexpr Bytes largest_model_file = 64 * mebibyte;
constexpr std::array<std::string_view, 3> list_keys{"nodes", "f", "g"};

Graph read_graph(const Json& list, const std::string& prefix);

/// Null if the key is absent or null, which mean the same.
const Json* member(const Json& object, std::string_view key) {
    const auto found = object.find(key);
    return found == object.end() || found->is_null() ? nullptr : &*found;
}

std::string text_member(const Json& object, std::string_view key, const char* fallback = nullptr) {
    const Json* value = member(object, key);
    if (value == nullptr && fallback != nullptr) {
        return fallback;
    }
    if (value == nullptr || !value->is_string()) {
        reject("needs '{}', as text in quotes", key);
    }
    return value->get<std::string>();
}

/// A number under `position` is a block's own property, and its card then stands at `place`.
std::string_view canvas_key(const Json& node) {
    const Json* position = member(node, "position");
    return position != nullptr && position->is_number() ? "place" : "position";
}

bool is_structural(std::string_view key, const Json& node) {
    constexpr std::array<std::string_view, 4> own_keys{"id", "type", "label", "from"};
    return std::ranges::count(own_keys, key) > 0 || key == canvas_key(node) ||
           std::ranges::any_of(list_keys, [&](std::string_view list) {
               return key == list || (key == result_key(list) && node.contains(list));
           });
}

void read_property(Properties& properties, const std::string& key, const Json& value) {
    if (!value.is_null()) {
        properties[key] = within("'" + key + "'", [&] { return from_json_value(value); });
    }
}

std::vector<std::string> read_sources(const Json& from) {
    if (!from.is_array() || !std::ranges::all_of(from, std::mem_fn(&Json::is_string))) {
        reject("'from' must be a list of ids, such as [\"conv1\"], not {}", one_line(from));
    }
    return from.get<std::vector<std::string>>();
}

Position read_position(const Json& position) {
    const auto is_coordinate = [](const Json& item) {
        return item.is_number() && std::abs(item.get<double>()) < 1e8;
    };
    if (!position.is_array() || position.size() != 2 ||
        !std::ranges::all_of(position, is_coordinate)) {
        reject("'position' must be [x, y], not {}", one_line(position));
    }
    return {position[0].get<double>(), position[1].get<double>()};
}

/// All but the id and the nested lists.
void read_fields(Node& node, const Json& json, const Graph& earlier) {
    node.type = text_member(json, "type");
    node.label = text_member(json, "label", "");
    if (const Json* from = member(json, "from")) {
        node.sources = read_sources(*from);
    } else if (node.type != "input" && (earlier.is_nested() || !earlier.nodes.empty())) {
        node.sources.emplace_back(earlier.nodes.empty() ? list_input : earlier.nodes.back().id);
    }
    if (const Json* position = member(json, canvas_key(json))) {
        node.position = read_position(*position);
    }
    for (const auto& [key, value] : json.items()) {
        if (!is_structural(key, json)) {
            read_property(node.properties, key, value);
        }
    }
}

std::vector<std::string_view> source_ids(const Graph& graph) {
    std::vector<std::string_view> ids(graph.nodes.size());
    std::ranges::transform(graph.nodes, ids.begin(), &Node::id);
    if (graph.is_nested()) {
        ids.push_back(list_input);
    }
    std::ranges::sort(ids);
    return ids;
}

void read_lists(Node& node, const Json& json, const std::string& path) {
    for (const std::string_view key : list_keys) {
        const Json* list = member(json, key);
        if (list == nullptr) {
            continue;
        }
        if (!list->is_array()) {
            reject("block '{}': '{}' must be a list of blocks", path, key);
        }
        Graph graph = read_graph(*list, list_prefix(path, key));
        within("block '" + path + "'", [&] {
            graph.result = text_member(json, result_key(key), graph.result.c_str());
            if (const auto ids = source_ids(graph); std::ranges::count(ids, graph.result) == 0) {
                throw InputError(unknown_name(result_key(key), graph.result, ids));
            }
            dependency_order(graph);
        });
        node.lists.emplace(key, std::move(graph));
    }
}

void check_ids_and_sources(const Graph& graph, const std::string& prefix) {
    const std::vector<std::string_view> ids = source_ids(graph);
    if (const auto twice = std::ranges::adjacent_find(ids); twice != ids.end()) {
        reject("block '{}{}': two blocks of one list have this id", prefix, *twice);
    }
    for (const Node& node : graph.nodes) {
        for (const std::string& source : node.sources) {
            if (!std::ranges::binary_search(ids, std::string_view(source))) {
                reject("block '{}{}': {}", prefix, node.id, unknown_name("source", source, ids));
            }
        }
    }
}

Graph read_graph(const Json& list, const std::string& prefix) {
    Graph graph{.result = std::string(prefix.empty() ? "" : list_input)};
    for (const Json& json : list) {
        Node node;
        node.id =
            within(fmt::format("block number {} of '{}'", graph.nodes.size() + 1,
                               prefix.empty() ? "nodes" : prefix.substr(0, prefix.size() - 1)),
                   [&] { return text_member(json, "id"); });
        within("block '" + prefix + node.id + "'", [&] {
            if (const auto fault = find_id_fault(graph, node.id)) {
                throw InputError(*fault);
            }
            read_fields(node, json, graph);
        });
        read_lists(node, json, prefix + node.id);
        if (graph.is_nested()) {
            graph.result = node.id;
        }
        graph.nodes.push_back(std::move(node));
    }
    check_ids_and_sources(graph, prefix);
    return graph;
}

void read_frozen(const Json& json, Model& model) {
    try {
        Frozen& frozen = model.frozen.emplace();
        for (const Json& block : json.at("blocks")) {
            BlockInfo& info = frozen.blocks.emplace_back();
            block.at("id").get_to(info.id);
            for (const Json& input : block.at("inputs")) {
                info.inputs.push_back(counts_from(input));
            }
            info.output = counts_from(block.at("output"));
            const Json weights = block.value("weights", Json::object());
            for (const auto& [name, shape] : weights.items()) {
                info.weights[name] = counts_from(shape);
            }
        }
        model.description = parse_description(json);
    } catch (const Json::exception& error) {
        reject("'frozen' is damaged: {}", without_error_number(error));
    } catch (const InputError& error) {
        reject_at("'frozen' is damaged", error);
    }
}

WeightSource read_weight_source(const Json& json) {
    WeightSource source{text_member(json, "weights", "")};
    if (const Json* renamed = member(json, "renamed")) {
        if (!renamed->is_object() ||
            !std::ranges::all_of(*renamed, std::mem_fn(&Json::is_string))) {
            reject(
                R"('renamed' must map blocks' former paths to their present ones, as {{"conv": "stage.0.conv"}} does)");
        }
        for (const auto& [former, present] : renamed->items()) {
            source.renames[former] = present.get<std::string>();
        }
    }
    return source;
}

void check_header(const Json& json) {
    if (const Json* format = member(json, "format");
        format == nullptr || *format != model_format_name) {
        reject(R"(is not a Tidemark model: it lacks "format": "{}")", model_format_name);
    }
    const Json* version = member(json, "version");
    if (version == nullptr || !version->is_number() || version->get<double>() < 1) {
        reject("needs \"version\": {}, as a number", model_format_version);
    }
    if (version->get<double>() > model_format_version) {
        reject("has format version {}, and this Tidemark reads up to version {}",
               one_line(*version), model_format_version);
    }
    const std::vector<std::string_view> known{"format",  "version",  "name",   "nodes",
                                              "data",    "training", "memory", "gpu",
                                              "weights", "renamed",  "frozen"};
    for (const auto& [key, value] : json.items()) {
        if (std::ranges::count(known, key) == 0) {
            throw InputError(unknown_name("key", key, known));
        }
    }
}

}  // namespace

Model parse_model(std::string_view text) {
    const Json json = parse_json(text);
    check_header(json);
    const Json* nodes = member(json, "nodes");
    if (nodes == nullptr || !nodes->is_array()) {
        reject("needs 'nodes', a list of blocks");
    }
    Model model{.name = text_member(json, "name", ""), .graph = read_graph(*nodes, "")};
    dependency_order(model.graph);
    for (const Section* section : all_sections()) {
        if (const Json* settings = member(json, section->name)) {
            model.*section->stated =
                within(section->name, [&] { return parse_section(*settings, *section); });
        }
    }
    model.weights = read_weight_source(json);
    if (const Json* frozen = member(json, "frozen")) {
        read_frozen(*frozen, model);
    }
    return model;
}

Graph parse_list(std::string_view text) {
    return read_graph(parse_json(text), "list.");
}

std::string read_model_text(const std::filesystem::path& file) {
    return read_file(file, largest_model_file);
}

std::string result_key(std::string_view list) {
    return list == "nodes" ? "result" : fmt::format("{}_result", list);
}

}  // namespace tidemark
