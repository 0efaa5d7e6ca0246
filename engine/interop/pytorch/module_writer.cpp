#include "engine/interop/pytorch/module_writer.h"

#include <algorithm>

#include "engine/blocks/catalogue.h"
#include "engine/interop/pytorch/python_text.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

namespace tidemark::interop {

namespace {

PropertyView properties_of(const Node& node) {
    return {find_block(node.type)->properties, node.properties};
}

/// The arguments that give these items in a row, with a loop for each run of equal ones.
std::vector<std::string> with_loops(const std::vector<std::string>& items) {
    std::vector<std::string> arguments;
    for (auto run = items.begin(); run != items.end();) {
        const auto end =
            std::find_if(run, items.end(), [&](const std::string& item) { return item != *run; });
        arguments.push_back(
            end - run == 1 ? *run : fmt::format("*({} for _ in range({}))", *run, end - run));
        run = end;
    }
    return arguments;
}

/// `direct` and `gomez` keep the same tensors, and differ only in time.
std::string keeps_argument(const PropertyView& properties, const std::string& suffix) {
    if (properties["implementation" + suffix] == "store") {
        return "keeps" + suffix + "=" + string_literal("everything");
    }
    return properties["keep_input" + suffix].flag()
               ? "keeps" + suffix + "=" + string_literal("inputs")
               : "";
}

/// The nodes that run, in order. The input and the output of a model are its `forward`'s.
std::vector<const Node*> running_nodes(const Graph& graph,
                                       const std::vector<std::string>& results) {
    std::set<std::string, std::less<>> used;
    for (const std::string& result : results) {
        used.merge(upstream_of(graph, result));
    }
    std::vector<const Node*> nodes;
    for (const std::size_t place : dependency_order(graph)) {
        if (const Node& node = graph.nodes[place]; used.contains(node.id) && node.type != "input") {
            nodes.push_back(&node);
        }
    }
    return nodes;
}

}  // namespace

// A plain chain stays in `x`, or in `y` while the input is still needed. Only what a later line
// reads again is named after its block.
std::vector<Variable> ModuleWriter::write_nodes(const Graph& graph,
                                                const std::vector<std::string>& results,
                                                const std::string& path,
                                                std::map<std::string, Variable> variables,
                                                UniqueNames& locals, ClassCode& code) {
    const std::string input_id = variables.size() == 1 ? variables.begin()->first : "";
    const std::vector<const Node*> nodes = running_nodes(graph, results);
    std::map<std::string, std::size_t> last_reader;
    for (std::size_t place = 0; place < nodes.size(); ++place) {
        for (const std::string& source : nodes[place]->sources) {
            last_reader[source] = place;
        }
    }
    for (const std::string& result : results) {
        last_reader[result] = nodes.size() + 1;
    }
    std::set<std::string> made_layers;
    for (std::size_t place = 0; place < nodes.size(); ++place) {
        const Node& node = *nodes[place];
        std::vector<Variable> sources(node.sources.size());
        std::ranges::transform(node.sources, sources.begin(),
                               [&](const std::string& id) { return variables.at(id); });
        BlockCode block = write_node(graph, node, path, sources, locals);
        const Node& owner = node.type == "inverse" ? *graph.find(node.reference()) : node;
        if (!block.layer.empty() && made_layers.insert(owner.id).second) {
            code.layers.push_back(child_named(owner.id) + " = " + block.layer +
                                  comment(owner.label));
        }
        std::ranges::move(block.statements, std::back_inserter(code.statements));
        if (results != std::vector{node.id}) {
            const std::string chain = last_reader[input_id] > place ? "y" : "x";
            const std::string name =
                last_reader[node.id] == place + 1 ? chain : locals.take(variable_name(node.id));
            code.statements.push_back(name + " = " + std::exchange(block.output.text, name));
        }
        variables[node.id] = block.output;
    }
    std::vector<Variable> found(results.size());
    std::ranges::transform(results, found.begin(),
                           [&](const std::string& id) { return variables.at(id); });
    return found;
}

RepeatCode ModuleWriter::write_list(const Graph& graph, const std::string& path,
                                    const Variable& input) {
    RepeatCode list{.input = input.shape};
    UniqueNames locals;
    const Variable x{"x", input.shape, input.positions.empty() ? "" : locals.take("positions")};
    list.code.parameters += x.positions.empty() ? "" : ", positions: Tensor";
    const Variable y =
        write_nodes(graph, {graph.result}, path, {{std::string(list_input), x}}, locals, list.code)
            .front();
    if (y.positions != x.positions && !y.positions.empty()) {
        reject(
            "block '{}': it changes the length of a padded sequence, which an exported group "
            "cannot; ungroup it",
            path.substr(0, path.size() - 1));
    }
    list.code.statements.push_back("return " + y.text);
    list.output = y.shape;
    return list;
}

BlockCode ModuleWriter::write_node(const Graph& graph, const Node& node, const std::string& path,
                                   const std::vector<Variable>& sources, UniqueNames& locals) {
    const Variable& x = sources.front();
    if (node.type == "group") {
        return write_group(node, path, x);
    }
    if (node.type == "reversible" || node.type == "inverse") {
        const Node& owner = node.type == "inverse" ? *graph.find(node.reference()) : node;
        return {.layer = reversible_layer(owner, path, x),
                .output = Variable{
                    call(child_named(owner.id) + (node.type == "inverse" ? ".inverse" : ""),
                         {x.text, x.positions}),
                    x.shape, x.positions}};
    }
    return within("block '" + path + node.id + "'", [&] {
        if (!node.lists.empty()) {
            reject("a block of type {} has no form in PyTorch", node.type);
        }
        BlockCode block = code_of_block(node, sources, locals);
        helpers_.merge(block.helpers);
        return block;
    });
}

BlockCode ModuleWriter::write_group(const Node& node, const std::string& path, const Variable& x) {
    const Graph& list = node.lists.at("nodes");
    const std::string prefix = list_prefix(path + node.id, "nodes");
    const std::int64_t count = properties_of(node)["repeat"].integer();

    const auto positions_for = [&](const Shape& shape) {
        return shape.size() == 2 ? x.positions : "";
    };
    // Once a repeat keeps its input's shape, all the later ones are like it.
    std::vector<RepeatCode> repeats{write_list(list, prefix, x)};
    while (std::ssize(repeats) < count && repeats.back().output != repeats.back().input) {
        repeats.push_back(write_list(
            list, prefix, {"x", repeats.back().output, positions_for(repeats.back().output)}));
    }
    const std::optional<ClassCode> general = generalized(repeats);
    std::vector<std::string> instances(repeats.size());
    std::ranges::transform(repeats, instances.begin(), [&](const RepeatCode& repeat) {
        return define(prefix, general.value_or(repeat.code), repeat.input);
    });
    instances.resize(count, std::string(instances.back()));
    if (!x.positions.empty()) {
        helpers_.insert("sequences.py");
    }
    const Shape& output = repeats.back().output;
    return {.layer = call(x.positions.empty() ? "nn.Sequential" : "PaddedSequential",
                          with_loops(instances)),
            .output = Variable{call(child_named(node.id), {x.text, x.positions}), output,
                               positions_for(output)}};
}

std::string ModuleWriter::reversible_layer(const Node& node, const std::string& path,
                                           Variable input) {
    input.shape.front() /= 2;
    const auto branch = [&](const std::string& key) {
        const Graph& list = node.lists.at(key);
        const std::string prefix = list_prefix(path + node.id, key);
        return define(prefix, write_list(list, prefix, input).code, input.shape);
    };
    const std::string f = branch("f");
    const std::string unit = call("Coupling", {f, node.lists.contains("g") ? branch("g") : f});

    helpers_.insert("reversible.py");
    const PropertyView properties = properties_of(node);
    const std::int64_t count = properties["repeat"].integer();
    return call(
        "Reversible",
        {count == 1 ? "[" + unit + "]" : fmt::format("[{} for _ in range({})]", unit, count),
         properties["coupling"] == "affine"
             ? "adapter=" + string_literal(properties["adapter"].text())
             : "",
         keeps_argument(properties, ""), keeps_argument(properties, "_inverse")});
}

std::string ModuleWriter::define(const std::string& path, const ClassCode& code,
                                 const Shape& input) {
    std::string& name = defined_[{path, format_class("", "", code)}];
    if (name.empty()) {
        name = class_names_.take(class_name(path));
        classes_.push_back(format_class(name, "", code));
    }
    return call(name, {code.takes_channels ? std::to_string(input.front()) : ""});
}

}  // namespace tidemark::interop
