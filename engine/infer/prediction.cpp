#include "engine/infer/prediction.h"

#include <algorithm>
#include <charconv>

#include "engine/infer/forward_session.h"
#include "engine/infer/named_predictions.h"
#include "engine/infer/prediction_files.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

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

Shape write_all(Session& session, const Dataset& samples, const Model& model,
                const DataDescription& known, const std::filesystem::path& out,
                const Monitor& monitor) {
    const StepPlan& step = session.plan().steps.front();
    std::vector<NamedOutput> outputs;
    outputs.reserve(step.signature.outputs.size());
    for (const ModelOutput& own : step.signature.outputs) {
        outputs.push_back({own.name, without_batch(step.program.shape(own.prediction)),
                           Postprocessor(model, known, own.name)});
    }
    const Shape& output = outputs.front().shape;
    const auto produce = [&](const InferenceSink& sink) {
        infer(session, samples, SampleRange(samples, Split::training), sink, monitor);
    };
    if (outputs.size() > 1 || lower_case(out.extension().string()) == ".npz") {
        write_named_predictions(out, samples, outputs, produce);
    } else {
        write_predictions({out, samples, Split::training, output, outputs.front().postprocessor},
                          produce);
    }
    return with_batch(samples.size(Split::training),
                      whole_output(samples, Split::training, 0, output));
}

}  // namespace

Shape predict(const RunConfig& config, const Dataset& samples, DataSpec training,
              const Backend& backend, const std::filesystem::path& out, const Monitor& monitor) {
    training.inputs = samples.spec().inputs;
    training.buckets.clear();
    training.footprint = samples.spec().footprint;
    Session session =
        open_forward_session(config, sized_by_weights(config), training,
                             {.examples = SampleRange(samples, Split::training).examples(samples),
                              .copies = copies_to_write(out, samples, Split::training)},
                             backend, monitor);
    return write_all(session, samples, config.model, training.description, out, monitor);
}

Shape predict_inverse(const RunConfig& config, const Dataset& samples, std::string_view block,
                      const Backend& backend, const std::filesystem::path& out,
                      const Monitor& monitor) {
    Model model = sized_by_weights(config);
    FoundBlock found =
        within(config.origin, [&] { return find_reversible(model.graph, block, ""); });
    model.graph = graph_that_inverts(std::move(found.node));
    model.frozen.reset();
    model.description.reset();
    Session session =
        open_forward_session(config, model, samples.spec(),
                             {.examples = SampleRange(samples, Split::training).examples(samples),
                              .prefix = found.prefix},
                             backend, monitor);
    return write_all(session, samples, model, {}, out, monitor);
}

void predict_each(const RunConfig& config, const Dataset& data, const SampleRange& range,
                  const Backend& backend, const std::function<void(Prediction)>& take,
                  const Monitor& monitor) {
    const Postprocessor postprocessor(config.model, data.spec().description);
    Session session =
        open_forward_session(config, sized_by_weights(config), data.spec(),
                             {.examples = range.examples(data),
                              .copies = {.per_joined_value = 8, .per_joined_position = 12}},
                             backend, monitor);
    const auto hand_over = [&](const Inference& inference) {
        Prediction prediction{data.name(range.split, inference.index)};
        prediction.sample = data.sample(range.split, inference.index);
        prediction.scores = postprocessor.scores(inference.output);
        prediction.labels = postprocessor.labels(inference.output);
        prediction.classes = postprocessor.names(prediction.scores.shape());
        take(std::move(prediction));
    };
    infer(session, data, range, joining_slabs(data, hand_over), monitor);
}

Prediction predict_sample(const RunConfig& config, const Dataset& data, Split split,
                          std::int64_t index, const Backend& backend, const Monitor& monitor) {
    Prediction only;
    predict_each(
        config, data, SampleRange(split, index), backend,
        [&](Prediction made) { only = std::move(made); }, monitor);
    return only;
}

}  // namespace tidemark
