#include "engine/runtime/prediction.h"

#include <algorithm>
#include <charconv>

#include "engine/compiler/freeze.h"
#include "engine/data/inputs.h"
#include "engine/exchange/safetensors.h"
#include "engine/model/settings.h"
#include "engine/runtime/residents.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

Weights load_if_any(const std::filesystem::path& file) {
    return file.empty() ? Weights{} : load_safetensors(file);
}

Session open_session(const Recipe& recipe, const Model& model, const DataFacts& data,
                     const Array& x, const Backend& backend) {
    return within(recipe.origin, [&] {
        Plan plan = compile_prediction(model, data, x.samples(), backend);
        check_budget(model, plan);
        return Session(std::move(plan), backend);
    });
}

Tensor run_over(Session& session, const Array& x, const Normalization& normalization) {
    const StepPlan& first = session.plan().steps.front();
    Tensor all(TensorType{
        with_batch(x.samples(), without_batch(first.program.shape(first.ports.prediction)))});
    auto next = all.floats().begin();
    for (std::int64_t done = 0; done < x.samples(); done += first.batch) {
        const StepPlan& step =
            *session.plan().find_step(Mode::prediction, std::min(first.batch, x.samples() - done));
        Tensor input(step.program.values[step.ports.input].type);
        const std::int64_t size = element_count(input_shape(x));
        for (std::int64_t row = 0; row < step.batch; ++row) {
            read_input(x, done + row, normalization, input.floats().subspan(row * size, size));
        }
        session.write(step, step.ports.input, input);
        session.run(step);
        Tensor output(step.program.values[step.ports.prediction].type);
        session.read(step, step.ports.prediction, output);
        next = std::ranges::copy(output.floats(), next).out;
    }
    return all;
}

/// Takes the part before the first dot off `path`, and the dot.
std::string_view take_part(std::string_view& path) {
    const std::string_view part = path.substr(0, path.find('.'));
    path.remove_prefix(std::min(path.size(), part.size() + 1));
    return part;
}

/// Takes a repeat number off `path`, if one is there or must be.
std::int64_t take_repeat(const Node& owner, std::string_view& path) {
    const auto stated = owner.properties.find("repeat");
    const std::int64_t repeats =
        stated != owner.properties.end() && stated->second.is<std::int64_t>()
            ? stated->second.integer()
            : 1;
    std::string_view rest = path;
    const std::string_view part = take_part(rest);
    std::int64_t number = -1;
    if (std::from_chars(part.begin(), part.end(), number).ptr == part.end() && !rest.empty()) {
        if (number < 0 || number >= repeats) {
            reject("'{}' has {}, counted from 0, and none is {}", owner.id,
                   counted(repeats, "repeat"), part);
        }
        path = rest;
        return number;
    }
    if (repeats > 1) {
        reject("'{}' has {} repeats; say which, from 0, as in '{}.0.{}'", owner.id, repeats,
               owner.id, path);
    }
    return 0;
}

struct FoundBlock {
    Node node;
    /// What its weights' names have before its id.
    std::string prefix;
};

FoundBlock find_reversible(const Graph& graph, std::string_view path, const std::string& prefix) {
    const std::string_view id = take_part(path);
    const Node* node = graph.find(id);
    if (node == nullptr) {
        std::vector<std::string_view> ids(graph.nodes.size());
        std::ranges::transform(graph.nodes, ids.begin(), &Node::id);
        throw InputError(unknown_name("block", id, ids));
    }
    if (path.empty() && node->type == "reversible") {
        return {*node, prefix};
    }
    if (path.empty() || node->lists.empty()) {
        reject("block '{}{}' is of type {}, and only a reversible one runs backwards", prefix, id,
               node->type);
    }
    const std::int64_t repeat = take_repeat(*node, path);
    const std::string_view key = node->lists.contains("nodes") ? "nodes" : take_part(path);
    const auto list = node->lists.find(key == "g" && !node->lists.contains("g") ? "f" : key);
    if (list == node->lists.end()) {
        reject("block '{}{}' has no list '{}'", prefix, id, key);
    }
    return find_reversible(list->second, path,
                           list_prefix(fmt::format("{}{}.{}", prefix, id, repeat), key));
}

/// The block, unconnected, beside an input that leads through its inverse to an output.
Graph graph_that_inverts(Node block) {
    const std::string id = block.id;
    const std::string inverse = id + " (backwards)";  // as messages call it
    block.sources.clear();
    return {{std::move(block),
             {.id = id + "-input", .type = "input"},
             {.id = inverse,
              .type = "inverse",
              .sources = {id + "-input"},
              .properties = {{std::string(reference_key), id}}},
             {.id = id + "-output",
              .type = "output",
              .sources = {inverse},
              .properties = {{"loss", "mse"}}}}};
}

}  // namespace

Tensor predict(const Recipe& recipe, const Array& x, DataFacts training, const Backend& backend) {
    const Weights weights = load_if_any(recipe.weights);
    Model model = recipe.model;
    resolve_from_weights(model.graph, weights);
    training.input = input_shape(x);
    const Normalization& normalization =
        model.frozen ? model.frozen->normalization : training.normalization;
    Session session = open_session(recipe, model, training, x, backend);
    if (!normalization.mean.empty() && std::ssize(normalization.mean) != training.input.front()) {
        reject("{}: its data has {}, but the samples to predict on are {}", recipe.origin,
               counted(std::ssize(normalization.mean), "channel"), to_string(training.input));
    }
    if (!recipe.weights.empty()) {
        within(recipe.weights.string(), [&] { check_weights(weights, session.plan()); });
    }
    initialize_residents(session, TrainingSettings(model).seed, weights);
    return run_over(session, x, normalization);
}

Tensor predict_inverse(const Recipe& recipe, const Array& x, std::string_view block,
                       const Backend& backend) {
    const Weights given = load_if_any(recipe.weights);
    Model model = recipe.model;
    resolve_from_weights(model.graph, given);
    FoundBlock found =
        within(recipe.origin, [&] { return find_reversible(model.graph, block, ""); });
    model.graph = graph_that_inverts(std::move(found.node));
    model.frozen.reset();
    Session session =
        open_session(recipe, model, {.input = input_shape(x), .has_targets = false}, x, backend);

    Weights own;
    for (const auto& [name, resident] : session.plan().residents) {
        Value value = resident.value;
        value.name = found.prefix + name;
        if (recipe.weights.empty()) {
            own[name] = first_values(value, TrainingSettings(model).seed);
        } else if (const auto weight = given.find(value.name); weight != given.end()) {
            own[name] = weight->second;
        }
    }
    within(recipe.weights.string(), [&] { check_weights(own, session.plan()); });
    initialize_residents(session, 0, own);
    return run_over(session, x, {});
}

}  // namespace tidemark
