#include "engine/compiler/lower.h"

#include <algorithm>
#include <set>
#include <utility>

#include "engine/blocks/catalogue.h"
#include "engine/blocks/context.h"
#include "engine/support/text.h"

namespace tidemark {
namespace {

/// Counts every repeat of a list as well, so that empty lists cannot loop for long.
constexpr std::int64_t most_blocks = 200'000;

/// Thrown out of a block whose nested list has a mistake that is already reported.
struct AlreadyReported {};
struct TooManyBlocks {};

/// Which list is being lowered.
struct Scope {
    /// "stage."
    std::string path;
    /// "stage.3."
    std::string instance;
    bool used = true;
};

class Lowerer {
public:
    Lowerer(const DataFacts* data, Mode mode, std::int64_t batch)
        : data_(data), mode_(mode), batch_(batch) {}

    Lowering run(const Model& model) &&;

private:
    class Context;

    void check_declarations(const Graph& graph, const std::string& prefix);
    std::string find_terminal(const Graph& graph, std::string_view type);
    std::optional<ValueId> lower_graph(const Graph& graph, const Scope& scope,
                                       std::string_view result, std::optional<ValueId> input);
    std::optional<ValueId> lower_node(const Node& node, const Scope& scope,
                                      const std::vector<ValueId>& inputs);
    void report(Severity severity, const std::string& path, std::string message);
    void count_block();

    const DataFacts* data_;
    Mode mode_;
    std::int64_t batch_;
    Lowering done_;
    /// Paths of nodes.
    std::set<std::string> malformed_;
    std::set<std::string> warned_;
    std::int64_t block_count_ = 0;
    std::int64_t parameter_count_ = 0;
};

class Lowerer::Context final : public BlockContext {
public:
    Context(Lowerer& lowerer, const Node& node, const Block& block, const Scope& scope,
            const std::vector<ValueId>& inputs)
        : lowerer_(lowerer), node_(node), block_(block), scope_(scope), inputs_(inputs) {}

    PropertyView properties() const override { return {block_.properties, node_.properties}; }
    const std::vector<ValueId>& inputs() const override { return inputs_; }
    Shape shape(ValueId value) const override { return program().shape(value); }
    std::int64_t batch() const override { return lowerer_.batch_; }
    bool is_training() const override { return lowerer_.mode_ == Mode::training; }
    const DataFacts* data() const override { return lowerer_.data_; }

    std::vector<ValueId> emit_all(Op op, std::vector<ValueId> operands) override {
        auto outputs = program().emit(std::move(op), std::move(operands), {scope_.path + node_.id});
        if (!scope_.used) {
            program().instructions.pop_back();  // only the shapes are wanted
        }
        return outputs;
    }

    ValueId weight(std::string_view name, Role role, Shape sizes, Initializer first) override {
        std::string full_name = fmt::format("{}{}.{}", scope_.instance, node_.id, name);
        const std::int64_t parameters = role == Role::parameter ? element_count(sizes) : 0;
        lowerer_.parameter_count_ += parameters;
        lowerer_.done_.parameters += scope_.used ? parameters : 0;
        weights_[full_name] = sizes;
        return program().declare({{std::move(sizes)}, role, std::move(full_name), first});
    }

    ValueId lower_list(std::string_view list, std::int64_t repeat, ValueId x) override {
        const Scope inner{
            list_prefix(scope_.path + node_.id, list),
            list_prefix(fmt::format("{}{}.{}", scope_.instance, node_.id, repeat), list),
            scope_.used};
        const Graph& graph = node_.lists.find(list)->second;
        if (const auto result = lowerer_.lower_graph(graph, inner, graph.result, x)) {
            return *result;
        }
        throw AlreadyReported{};
    }

    void resolve(std::string_view property, PropertyValue value) override {
        resolved_.emplace(property, std::move(value));
    }

    ValueId feed_input(Shape sizes) override {
        return ports().input = program().declare({{std::move(sizes)}, Role::feed, "input"});
    }

    ValueId feed_target(TensorType type) override {
        return ports().target = program().declare({std::move(type), Role::feed, "target"});
    }

    void set_loss(ValueId loss) override {
        ports().prediction = input();
        ports().loss = loss;
    }

    BlockFacts facts(ValueId output) const {
        BlockFacts found{scope_.instance + node_.id, {}, without_batch(shape(output)), weights_};
        for (const ValueId value : inputs_) {
            found.inputs.push_back(without_batch(shape(value)));
        }
        return found;
    }

    const Properties& resolved() const { return resolved_; }

private:
    Program& program() const { return lowerer_.done_.program; }
    Ports& ports() const { return lowerer_.done_.ports; }

    Lowerer& lowerer_;
    const Node& node_;
    const Block& block_;
    const Scope& scope_;
    const std::vector<ValueId>& inputs_;
    std::map<std::string, Shape> weights_;
    Properties resolved_;
};

void check_source_count(const Block& block, std::size_t count) {
    if (count == 0 && block.fewest_sources > 0) {
        reject("nothing is connected to its input");
    }
    if (count < block.fewest_sources) {
        reject("needs at least {} sources, but has {}", block.fewest_sources, count);
    }
    if (count > block.most_sources) {
        reject("takes {}, but has {}",
               counted(static_cast<std::int64_t>(block.most_sources), "source"), count);
    }
}

Lowering Lowerer::run(const Model& model) && {
    check_declarations(model.graph, "");
    find_terminal(model.graph, "input");
    try {
        lower_graph(model.graph, {}, find_terminal(model.graph, "output"), std::nullopt);
    } catch (const TooManyBlocks&) {
        report(Severity::error, "",
               fmt::format("the model has more than {} blocks once its repeats are written out",
                           format_count(most_blocks)));
    }
    return std::move(done_);
}

void Lowerer::check_declarations(const Graph& graph, const std::string& prefix) {
    for (const Node& node : graph.nodes) {
        const std::string path = prefix + node.id;
        std::vector<std::string> faults = find_faults(node);
        if (graph.is_nested() && (node.type == "input" || node.type == "output")) {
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

/// The id of the one node of that type; empty if there is none.
std::string Lowerer::find_terminal(const Graph& graph, std::string_view type) {
    std::string first;
    for (const Node& node : graph.nodes) {
        if (node.type == type && first.empty()) {
            first = node.id;
        } else if (node.type == type) {
            report(Severity::error, node.id,
                   fmt::format("a model has one {} block, and that is '{}'", type, first));
        }
    }
    if (first.empty()) {
        report(Severity::error, "", fmt::format("the model needs an {} block", type));
    }
    return first;
}

std::optional<ValueId> Lowerer::lower_graph(const Graph& graph, const Scope& scope,
                                            std::string_view result, std::optional<ValueId> input) {
    count_block();
    const auto leads_to_result = upstream_of(graph, result);
    std::map<std::string_view, ValueId> outputs;
    if (input) {
        outputs[list_input] = *input;
        done_.list_inputs.try_emplace(scope.path, without_batch(done_.program.shape(*input)));
    }
    for (const std::size_t place : dependency_order(graph)) {
        const Node& node = graph.nodes[place];
        std::vector<ValueId> inputs;
        for (const std::string& source : node.sources) {
            if (const auto found = outputs.find(source); found != outputs.end()) {
                inputs.push_back(found->second);
            }
        }
        if (inputs.size() < node.sources.size() || malformed_.contains(scope.path + node.id)) {
            continue;
        }
        // Until there is an output block, nothing is the worse for not reaching it.
        const bool stray = !result.empty() && !leads_to_result.contains(node.id);
        const auto output =
            lower_node(node, {scope.path, scope.instance, scope.used && !stray}, inputs);
        if (output) {
            outputs[node.id] = *output;
        }
        if (output && stray) {
            report(Severity::warning, scope.path + node.id,
                   "does not lead to the output, so it is left out");
        }
    }
    const auto found = outputs.find(result);
    return found == outputs.end() ? std::nullopt : std::optional(found->second);
}

std::optional<ValueId> Lowerer::lower_node(const Node& node, const Scope& scope,
                                           const std::vector<ValueId>& inputs) {
    count_block();
    const Block& block = *find_block(node.type);
    const std::int64_t parameters_before = parameter_count_;
    try {
        check_source_count(block, inputs.size());
        Context context(*this, node, block, scope, inputs);
        const ValueId output = block.lower(context);
        BlockFacts facts = context.facts(output);
        const NodeFacts first{facts.inputs, facts.output, 0, context.resolved(), scope.used};
        done_.nodes.try_emplace(scope.path + node.id, first).first->second.parameters +=
            parameter_count_ - parameters_before;
        if (scope.used) {
            done_.blocks.push_back(std::move(facts));
        }
        return output;
    } catch (const InputError& error) {
        report(scope.used ? Severity::error : Severity::warning, scope.path + node.id,
               error.what());
        return std::nullopt;
    } catch (const AlreadyReported&) {
        return std::nullopt;
    }
}

void Lowerer::report(Severity severity, const std::string& path, std::string message) {
    // Each repeat of a list would give the same warning again.
    if (severity == Severity::error || warned_.insert(path).second) {
        done_.diagnostics.push_back({severity, path, std::move(message)});
    }
}

void Lowerer::count_block() {
    if (++block_count_ > most_blocks) {
        throw TooManyBlocks{};
    }
}

}  // namespace

Lowering lower(const Model& model, const DataFacts* data, Mode mode, std::int64_t batch) {
    return Lowerer(data, mode, batch).run(model);
}

}  // namespace tidemark
