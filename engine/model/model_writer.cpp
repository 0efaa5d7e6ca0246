#include <algorithm>
#include <iterator>

#include <fmt/core.h>

#include "engine/model/model_file.h"
#include "engine/model/property_text.h"
#include "engine/model/settings.h"
#include "engine/support/json.h"
#include "engine/support/text.h"

namespace tidemark {
namespace {

std::string entry(std::string_view key, std::string_view json_text) {
    return fmt::format("{}: {}", one_line(key), json_text);
}

/// Items between brackets, one to a line, for a list that opens on a line indented by `depth`.
std::string lines(std::string_view brackets, const std::vector<std::string>& items, int depth) {
    if (items.empty()) {
        return std::string(brackets);
    }
    const std::string line_break = fmt::format("\n{:{}}", "", 2 * depth);
    return fmt::format("{0}{1}  {2}{1}{3}", brackets.front(), line_break,
                       joined(items, "," + line_break + "  "), brackets.back());
}

std::vector<std::string> entries(const Properties& properties) {
    std::vector<std::string> found;
    for (const auto& [name, value] : properties) {
        found.push_back(entry(name, to_json_text(value)));
    }
    return found;
}

std::string format_graph(const Graph& graph, int depth);

std::string format_node(const Node& node, const std::vector<std::string>& implied, int depth) {
    std::vector<std::string> fields{entry("id", one_line(node.id)),
                                    entry("type", one_line(node.type))};
    if (!node.label.empty()) {
        fields.push_back(entry("label", one_line(node.label)));
    }
    std::ranges::move(entries(node.properties), std::back_inserter(fields));
    if (node.sources != (node.type == "input" ? std::vector<std::string>{} : implied)) {
        fields.push_back(entry("from", one_line(node.sources)));
    }
    if (node.position) {
        const char* key = node.properties.contains("position") ? "place" : "position";
        fields.push_back(entry(key, fmt::format("[{}, {}]", node.position->x, node.position->y)));
    }
    for (const auto& [key, graph] : node.lists) {
        if (graph.result != (graph.nodes.empty() ? list_input : graph.nodes.back().id)) {
            fields.push_back(entry(result_key(key), one_line(graph.result)));
        }
        fields.push_back(entry(key, format_graph(graph, depth)));
    }
    return "{" + joined(fields, ", ") + "}";
}

std::string format_graph(const Graph& graph, int depth) {
    std::vector<std::string> nodes;
    std::vector<std::string> implied_sources;
    if (graph.is_nested()) {
        implied_sources.emplace_back(list_input);
    }
    for (const Node& node : graph.nodes) {
        nodes.push_back(format_node(node, implied_sources, depth + 1));
        implied_sources = {node.id};
    }
    return lines("[]", nodes, depth);
}

std::string format_frozen(const Frozen& frozen, const DataDescription& description) {
    std::vector<std::string> blocks;
    for (const BlockInfo& info : frozen.blocks) {
        Json block{{"id", info.id}, {"inputs", info.inputs}, {"output", info.output}};
        if (!info.weights.empty()) {
            block["weights"] = info.weights;
        }
        blocks.push_back(one_line(block));
    }
    std::vector<std::string> fields;
    const Json described = describe_as_json(description);
    for (const auto& [key, value] : described.items()) {
        std::vector<std::string> columns;
        if (key == "columns") {
            std::ranges::transform(value, std::back_inserter(columns), one_line);
        }
        fields.push_back(entry(key, columns.empty() ? one_line(value) : lines("[]", columns, 2)));
    }
    fields.push_back(entry("blocks", lines("[]", blocks, 2)));
    return lines("{}", fields, 1);
}

}  // namespace

std::string format_model(const Model& model) {
    std::vector<std::string> fields{
        entry("format", one_line(model_format_name)),
        entry("version", std::to_string(model_format_version)),
        entry("name", one_line(model.name)),
        entry("nodes", format_graph(model.graph, 1)),
    };
    for (const Section* section : all_sections()) {
        if (const Properties& stated = model.*section->stated; !stated.empty()) {
            fields.push_back(entry(section->name, "{" + joined(entries(stated), ", ") + "}"));
        }
    }
    if (!model.weights.file.empty()) {
        fields.push_back(entry("weights", one_line(model.weights.file.string())));
    }
    if (!model.weights.renames.empty()) {
        fields.push_back(entry("renamed", one_line(model.weights.renames)));
    }
    if (model.frozen) {
        fields.push_back(entry(
            "frozen", format_frozen(*model.frozen, model.description.value_or(DataDescription{}))));
    }
    return lines("{}", fields, 0) + "\n";
}

}  // namespace tidemark
