#include "engine/runtime/prediction.h"

#include <algorithm>
#include <charconv>

#include "engine/compiler/freeze.h"
#include "engine/data/inputs.h"
#include "engine/data/npy.h"
#include "engine/exchange/safetensors.h"
#include "engine/model/settings.h"
#include "engine/runtime/residents.h"
#include "engine/support/error.h"
#include "engine/support/files.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

/// The recipe's model, with "auto" as its weights have it.
Model sized_by_weights(const Recipe& recipe) {
    Model model = recipe.model;
    if (!recipe.weights.empty()) {
        resolve_from_weights(model.graph, WeightFile(recipe.weights).types());
    }
    return model;
}

/// `prefix` is set for a plan of one block.
void set_weights(Session& session, const Recipe& recipe, const std::optional<std::string>& prefix) {
    if (recipe.weights.empty()) {
        seed_residents(session, TrainingSettings(recipe.model).seed, prefix.value_or(""));
        return;
    }
    WeightFile file(recipe.weights);
    check_weights(file, session.plan(), prefix);
    load_weights(session, file, prefix.value_or(""));
}

Session open_session(const Recipe& recipe, const Model& model, const DataFacts& data,
                     const Array& x, const Backend& backend) {
    return within(recipe.origin, [&] {
        Plan plan = compile_prediction(model, data, x.samples(), backend);
        check_budget(model, plan);
        return Session(std::move(plan), backend);
    });
}

Shape run_over(Session& session, const Array& x, const Normalization& normalization,
               const std::filesystem::path& out) {
    const StepPlan& first = session.plan().steps.front();
    Shape shape =
        with_batch(x.samples(), without_batch(first.program.shape(first.ports.prediction)));
    const std::int64_t size = element_count(input_shape(x));
    write_file_atomically(out, [&](NewFile& file) {
        file.append(format_npy_header(shape));
        for (std::int64_t done = 0; done < x.samples(); done += first.batch) {
            const StepPlan& step = *session.plan().find_step(
                Mode::prediction, std::min(first.batch, x.samples() - done));
            Tensor input(piece_of(step.program.values[step.ports.input].type));
            for (std::int64_t row = 0; row < step.batch; row += input.shape().front()) {
                for (std::int64_t sample = 0; sample < input.shape().front(); ++sample) {
                    read_input(x, done + row + sample, normalization,
                               input.floats().subspan(sample * size, size));
                }
                session.write(step, step.ports.input, input, row);
            }
            session.run(step);
            Tensor output(piece_of(step.program.values[step.ports.prediction].type));
            for (std::int64_t row = 0; row < step.batch; row += output.shape().front()) {
                session.read(step, step.ports.prediction, output, row);
                file.append(output.chars());
            }
        }
    });
    return shape;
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

Shape predict(const Recipe& recipe, const Array& x, DataFacts training, const Backend& backend,
              const std::filesystem::path& out) {
    const Model model = sized_by_weights(recipe);
    training.input = input_shape(x);
    const Normalization& normalization =
        model.frozen ? model.frozen->normalization : training.normalization;
    Session session = open_session(recipe, model, training, x, backend);
    if (!normalization.mean.empty() && std::ssize(normalization.mean) != training.input.front()) {
        reject("{}: its data has {}, but the samples to predict on are {}", recipe.origin,
               counted(std::ssize(normalization.mean), "channel"), to_string(training.input));
    }
    set_weights(session, recipe, std::nullopt);
    return run_over(session, x, normalization, out);
}

Shape predict_inverse(const Recipe& recipe, const Array& x, std::string_view block,
                      const Backend& backend, const std::filesystem::path& out) {
    Model model = sized_by_weights(recipe);
    FoundBlock found =
        within(recipe.origin, [&] { return find_reversible(model.graph, block, ""); });
    model.graph = graph_that_inverts(std::move(found.node));
    model.frozen.reset();
    Session session =
        open_session(recipe, model, {.input = input_shape(x), .has_targets = false}, x, backend);

    set_weights(session, recipe, found.prefix);
    return run_over(session, x, {}, out);
}

}  // namespace tidemark
