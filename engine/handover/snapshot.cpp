#include "engine/handover/snapshot.h"

#include <algorithm>

#include "engine/compiler/freeze.h"
#include "engine/model/settings.h"
#include "engine/runtime/residents.h"
#include "engine/support/error.h"
#include "engine/support/random.h"

namespace tidemark::handover {

namespace {

/// More than one, so that the sample shows whether the batch axis is kept apart.
constexpr std::int64_t sample_count = 2;

Plan plan_for_sample(Model model, const Shape& input, const Backend& backend) {
    model.training = {{"batch", sample_count}};
    model.memory.clear();
    model.gpu.clear();
    return compile_prediction(model, {.input = input, .has_targets = false}, sample_count, backend);
}

/// Noise around the training data's mean, so that the network works in the range that it knows.
WorkedSample run_sample(Session& session, const Normalization& normalization) {
    const StepPlan& step = session.plan().steps.front();
    WorkedSample sample{Tensor(step.program.values[step.ports.input].type),
                        Tensor(step.program.values[step.ports.prediction].type)};
    Random random(0, "sample");
    std::ranges::generate(sample.input.floats(), [&] { return random.uniform(-1, 1); });

    Tensor normalized = sample.input;
    const Extent extent(normalized.shape());
    for (std::int64_t place = 0;
         !normalization.mean.empty() && place < normalized.type().elements(); ++place) {
        const std::int64_t channel = place / extent.positions % extent.channels;
        const auto mean = static_cast<float>(normalization.mean[channel]);
        const auto deviation = static_cast<float>(normalization.deviation[channel]);
        float& value = sample.input.floats()[place];
        value = value * deviation + mean;
        normalized.floats()[place] = (value - mean) / deviation;  // with the rounding of both ways
    }
    session.write(step, step.ports.input, normalized);
    session.run(step);
    session.read(step, step.ports.prediction, sample.output);
    return sample;
}

}  // namespace

Snapshot take_snapshot(const Recipe& recipe, const DataFacts* data, bool with_sample,
                       const Backend& backend) {
    Model model = recipe.model;
    std::optional<WeightFile> file;
    if (!recipe.weights.empty()) {
        file.emplace(recipe.weights);
    }
    if (file && (data == nullptr || !recipe.keeps_what_fits)) {
        resolve_from_weights(model.graph, file->types());
    }

    Snapshot snapshot;
    Session session = within(recipe.origin, [&] {
        snapshot.model = freeze(model, data);
        snapshot.record = snapshot.model.frozen.value_or(Frozen{});
        snapshot.description = snapshot.model.description.value_or(DataDescription{});
        const std::vector<Node>& nodes = snapshot.model.graph.nodes;
        snapshot.input =
            std::ranges::find(nodes, "input", &Node::type)->properties.at("shape").shape();
        return Session(plan_for_sample(snapshot.model, snapshot.input, backend), backend);
    });

    seed_residents(session, TrainingSettings(model).seed);
    if (file) {
        if (!recipe.keeps_what_fits) {
            check_weights(*file, session.plan());
        }
        load_weights(session, *file);
    }
    snapshot.weights = read_weights(session);
    if (with_sample) {
        snapshot.sample = run_sample(session, snapshot.description.normalization);
    }
    return snapshot;
}

}  // namespace tidemark::handover
