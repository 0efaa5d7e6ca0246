#include "engine/compiler/frontend/lower.h"

#include "engine/blocks/catalogue.h"
#include "engine/compiler/frontend/lowerer.h"
#include "engine/model/edits.h"
#include "engine/model/property_text.h"
#include "engine/model/settings.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

namespace tidemark {
namespace detail {
namespace {

/// Counts every repeat of a list as well, so that empty lists cannot loop for long.
constexpr std::int64_t max_blocks = 200'000;

struct TooManyBlocks {};

void check_source_count(const Block& block, std::size_t count) {
    if (count == 0 && block.min_sources > 0) {
        reject("nothing is connected to its input");
    }
    if (count < block.min_sources) {
        reject("needs at least {} sources, but has {}", block.min_sources, count);
    }
    if (count > block.max_sources) {
        reject("takes {}, but has {}",
               counted(static_cast<std::int64_t>(block.max_sources), "source"), count);
    }
}

void check_tokens(const Block& block, const BlockContext& context) {
    if (block.type != "embedding" &&
        std::ranges::any_of(context.inputs(),
                            std::bind_front(&BlockContext::holds_tokens, &context))) {
        reject("receives the ids of tokens; put an embedding before it");
    }
}

void check_dims(const BlockContext& block) {
    if (const PropertyValue* dims = block.properties().find("dims")) {
        if (const Shape sample = without_batch(block.shape(block.input()));
            dims->integer() != std::ssize(sample) - 1) {
            reject("'dims' pins it to {}-D, but it receives {}", dims->integer(),
                   to_string(sample));
        }
    }
}

/// Those of the sources that have one.
std::vector<ValueId> values_of(const std::vector<std::string>& sources,
                               const std::map<std::string_view, ValueId>& outputs) {
    std::vector<ValueId> values;
    for (const std::string& source : sources) {
        if (const auto found = outputs.find(source); found != outputs.end()) {
            values.push_back(found->second);
        }
    }
    return values;
}

/// The ids of the nodes that do not lead to the result, but whose weights one that does borrows.
std::set<std::string> find_lenders(const Graph& graph,
                                   const std::set<std::string, std::less<>>& leads_to_result) {
    std::set<std::string> lenders;
    for (const Node& node : graph.nodes) {
        if (const std::string owner = node.reference(); leads_to_result.contains(node.id) &&
                                                        !owner.empty() &&
                                                        !leads_to_result.contains(owner)) {
            lenders.insert(owner);
        }
    }
    return lenders;
}

std::set<std::string, std::less<>> upstream_of_all(const Graph& graph,
                                                   const std::vector<std::string>& ids) {
    std::set<std::string, std::less<>> found;
    for (const std::string& id : ids) {
        found.merge(upstream_of(graph, id));
    }
    return found;
}

}  // namespace

Lowering Lowerer::run(const Model& model) && {
    mixes_ = mode_ == Mode::training && TrainingSettings(model).mixup > 0;
    check_declarations(model.graph, "");
    input_blocks_ = find_terminals(model.graph, "input");
    output_blocks_ = find_terminals(model.graph, "output");
    for (const Node* output : model.graph.of_type("output")) {
        if (!output->properties.contains("loss") || output->properties.at("loss") != "flow") {
            before_targets_[output->id] = upstream_of(model.graph, output->id);
        }
    }
    const auto used = upstream_of_all(model.graph, output_blocks_);
    std::erase_if(input_blocks_, [&](const std::string& id) { return !used.contains(id); });
    try {
        lower_graph({.graph = &model.graph,
                     .storage = stated_storage(model.memory).value_or(Storage::shared)},
                    output_blocks_);
    } catch (const TooManyBlocks&) {
        report(Severity::error, "",
               fmt::format("the model has more than {} blocks once its repeats are written out",
                           format_count(max_blocks)));
    }
    std::ranges::sort(done_.signature.outputs, {},
                      [&](const ModelOutput& output) { return model.graph.find(output.name); });
    return std::move(done_);
}

void Lowerer::check_declarations(const Graph& graph, const std::string& prefix) {
    for (const Node& node : graph.nodes) {
        const std::string path = prefix + node.id;
        std::vector<std::string> faults = find_faults(node);
        if (graph.is_nested() && node.is_terminal()) {
            faults.push_back(fmt::format("an {} block cannot be in a nested list", node.type));
        }
        for (std::string& fault : faults) {
            report(Severity::error, path, std::move(fault));
            malformed_.insert(path);
        }
        for (const auto& [key, list] : node.lists) {
            check_declarations(list, list_prefix(path, key));
        }
    }
}

/// The ids of the nodes of that type, of which there must be some.
std::vector<std::string> Lowerer::find_terminals(const Graph& graph, std::string_view type) {
    std::vector<std::string> ids;
    for (const Node& node : graph.nodes) {
        if (node.type == type) {
            ids.push_back(node.id);
        }
    }
    if (ids.empty()) {
        report(Severity::error, "", fmt::format("the model needs an {} block", type));
    }
    return ids;
}

std::optional<ValueId> Lowerer::lower_graph(const Scope& scope,
                                            const std::vector<std::string>& results) {
    count_block();
    const Graph& graph = *scope.graph;
    const auto leads_to_result = upstream_of_all(graph, results);
    const std::set<std::string> lenders = find_lenders(graph, leads_to_result);
    for (const std::string& id : lenders) {
        lent_.insert(scope.instance + id);
    }
    std::map<std::string_view, ValueId> outputs;
    if (scope.input) {
        outputs[list_input] = *scope.input;
    }
    if (scope.input && scope.records_info) {
        done_.list_inputs.try_emplace(scope.path, without_batch(done_.program.shape(*scope.input)));
    }
    Scope stray_scope = scope;
    stray_scope.used = false;
    for (const std::size_t place : dependency_order(graph)) {
        const Node& node = graph.nodes[place];
        const std::vector<ValueId> inputs = values_of(node.sources, outputs);
        if (inputs.size() < node.sources.size() || malformed_.contains(scope.path + node.id) ||
            lenders.contains(node.id)) {
            continue;
        }
        // Until there is an output block, nothing is the worse for not reaching it.
        const bool stray = !results.empty() && !leads_to_result.contains(node.id);
        const auto output = lower_node(node, stray ? stray_scope : scope, inputs);
        if (output) {
            outputs[node.id] = *output;
        }
        if (output && stray) {
            report(Severity::warning, scope.path + node.id,
                   "does not lead to the output, so it is left out");
        }
    }
    const auto found = results.empty() ? outputs.end() : outputs.find(results.front());
    return found == outputs.end() ? std::nullopt : std::optional(found->second);
}

std::optional<ValueId> Lowerer::lower_node(const Node& node, const Scope& scope,
                                           const std::vector<ValueId>& inputs) {
    count_block();
    const Block& block = *find_block(node.type);
    const std::int64_t parameters_before = parameter_count_;
    try {
        check_source_count(block, inputs.size());
        Context context(*this, node, scope, inputs);
        check_tokens(block, context);
        check_dims(context);
        const ValueId output = block.lower(context);
        BlockInfo info = context.info(output);
        if (scope.records_info) {
            record(scope.path + node.id,
                   {info.inputs, info.output, parameter_count_ - parameters_before,
                    context.resolved(), scope.used, context.storage()});
        }
        if (scope.used) {
            done_.blocks.push_back(std::move(info));
            done_.signature.block_outputs.try_emplace(scope.path + node.id, output);
        }
        return output;
    } catch (const InputError& error) {
        const Diagnostic found{scope.used ? Severity::error : Severity::warning,
                               scope.path + node.id, error.what()};
        // A list that suits its owner may not suit a borrower, and the fault is then the
        // borrower's.
        if (scope.records_info) {
            report(found.severity, found.block, found.message);
        } else {
            report(found.severity, scope.borrower, "in " + to_string(found));
        }
        return std::nullopt;
    } catch (const AlreadyReported&) {
        return std::nullopt;
    }
}

void Lowerer::record(const std::string& path, NodeInfo info) {
    const auto known = done_.nodes.find(path);
    if (known == done_.nodes.end()) {
        done_.nodes.emplace(path, std::move(info));
        return;
    }
    // A frozen file has one number for all repeats.
    for (const auto& [name, value] : info.resolved) {
        if (const PropertyValue& first = known->second.resolved.at(name); value != first) {
            reject(
                "'{}' comes to {} in the first repeat and to {} in a later one, but must be the "
                "same in all",
                name, to_json_text(first), to_json_text(value));
        }
    }
    known->second.parameters += info.parameters;
}

void Lowerer::report(Severity severity, const std::string& path, std::string message) {
    // Each repeat of a list would give the same warning again.
    if (severity == Severity::error || warned_.insert(path).second) {
        done_.diagnostics.push_back({severity, path, std::move(message)});
    }
}

void Lowerer::count_block() {
    if (++block_count_ > max_blocks) {
        throw TooManyBlocks{};
    }
}

}  // namespace detail

Lowering lower(const Model& model, const DataSpec* data, Mode mode, std::int64_t batch) {
    Model active{.graph = model.graph,
                 .data = model.data,
                 .training = model.training,
                 .memory = model.memory};
    remove_nodes_if(active.graph, &Node::is_bypassed);
    return detail::Lowerer(data, mode, batch).run(active);
}

}  // namespace tidemark
