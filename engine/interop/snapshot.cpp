#include "engine/interop/snapshot.h"

#include <algorithm>
#include <limits>

#include "engine/compiler/frontend/freeze.h"
#include "engine/data/transforms/scaling.h"
#include "engine/model/settings.h"
#include "engine/runs/run_data.h"
#include "engine/runtime/session.h"
#include "engine/runtime/weights.h"
#include "engine/support/error.h"
#include "engine/support/random.h"

namespace tidemark::interop {

namespace {

/// More than one, so that the sample shows whether the batch axis is kept apart.
constexpr std::int64_t sample_count = 2;

Plan plan_for_sample(Model model, const Shape& input, const Backend& backend) {
    model.training = {{"batch", sample_count}};
    model.memory.clear();
    model.gpu.clear();
    return compile_prediction(model, DataSpec{.inputs = {{input_field, TensorType{input}}}},
                              sample_count, backend);
}

/// Noise around the training data's mean, so that the network works in the range that it knows.
WorkedSample run_sample(Session& session, const Normalization& normalization,
                        const Postprocessor& answer) {
    const StepPlan& step = session.plan().steps.front();
    Tensor input(step.program.values[step.signature.only_input().value].type);
    Random random(0, "sample");
    std::ranges::generate(input.floats(), [&] { return random.uniform(-1, 1); });

    Tensor normalized = input;
    const Extent extent(input.shape());
    for (std::int64_t place = 0; !normalization.mean.empty() && place < input.type().elements();
         ++place) {
        const std::int64_t channel = place / extent.positions % extent.channels;
        const double mean = normalization.mean[channel];
        const double deviation = normalization.deviation[channel];
        constexpr double largest = std::numeric_limits<float>::max();
        float& value = input.floats()[place];
        value = static_cast<float>(std::clamp(value * deviation + mean, -largest, largest));
        normalized.floats()[place] = static_cast<float>((value - mean) / deviation);
    }
    session.write(step, step.signature.only_input().value, normalized);
    session.run(step);

    Tensor output(sample_of(step.program.values[step.signature.only_output().prediction].type));
    const Shape shape = without_batch(step.program.shape(step.signature.only_output().prediction));
    std::vector<float> answers;
    for (std::int64_t row = 0; row < sample_count; ++row) {
        session.read(step, step.signature.only_output().prediction, output, row);
        const Tensor own(shape, {output.floats().begin(), output.floats().end()});
        std::ranges::transform(answer.values(own), std::back_inserter(answers),
                               [](double value) { return static_cast<float>(value); });
    }
    return {std::move(input),
            Tensor(with_batch(sample_count, answer.output_format.shape_for(shape)), answers)};
}

}  // namespace

bool Snapshot::takes_doubles() const {
    return !description.columns.empty() && needs_doubles(description.normalization);
}

std::vector<double> fills_of(const std::vector<Column>& columns) {
    std::vector<double> fills;
    for (const Column& column : columns) {
        fills.insert(fills.end(), std::max<std::size_t>(column.categories.size(), 1), column.fill);
    }
    return fills;
}

Snapshot take_snapshot(const RunConfig& config, const DataSpec* data, bool with_sample,
                       const Backend& backend) {
    Model model = config.model;
    std::optional<WeightFile> file;
    if (!config.weights.empty()) {
        file = open_weights(config);
    }
    if (file && (data == nullptr || !config.keeps_what_fits)) {
        resolve_from_weights(model.graph, file->types());
    }

    const Model frozen = within(config.origin, [&] { return freeze(model, data); });
    Snapshot snapshot{.model = frozen,
                      .record = frozen.frozen.value_or(Frozen{}),
                      .description = frozen.description.value_or(DataDescription{}),
                      .input = std::ranges::find(frozen.graph.nodes, "input", &Node::type)
                                   ->properties.at("shape")
                                   .shape(),
                      .provenance = Provenance{frozen.description, ledger_of(config.weights),
                                               file && read_provenance(config.weights).is_trained},
                      .answer = Postprocessor(frozen, {})};
    Session session = within(config.origin, [&] {
        return Session(plan_for_sample(frozen, snapshot.input, backend), backend);
    });

    load_start(session.parameters(), config);
    snapshot.weights = read_weights(session.parameters());
    if (with_sample) {
        snapshot.sample = run_sample(session, snapshot.description.normalization, snapshot.answer);
    }
    return snapshot;
}

}  // namespace tidemark::interop
