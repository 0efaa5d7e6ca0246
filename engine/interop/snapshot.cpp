#include "engine/interop/snapshot.h"

#include <algorithm>
#include <limits>

#include "engine/compiler/frontend/freeze.h"
#include "engine/compiler/steps.h"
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

/// The limit is only what makes a large model's weights stay on disk.
Plan plan_for_sample(Model model, const Backend& backend) {
    model.gpu.clear();
    model.memory.clear();
    model.training.clear();
    model.memory["limit"] = 64 * mebibyte;
    const MemoryLimit limit(model, nullptr, backend, {}, {.per_value = 0});
    return compile_lowered(model, {lower_and_check(model, nullptr, Mode::prediction, sample_count)},
                           backend, &limit);
}

/// Noise around the training data's mean, so that the network works in the range that it knows.
/// Writes it as the network takes it, and returns it as a user gives it.
Tensor write_noise(Session& session, ValueId value, const Normalization& normalization,
                   Random& random) {
    const StepPlan& step = session.plan().steps.front();
    Tensor input(step.program.values[value].type);
    const std::int64_t ids = vocabulary_of(step.program, value);
    std::ranges::generate(input.floats(), [&] { return random.uniform(-1, 1); });
    std::ranges::generate(input.integers(),
                          [&] { return static_cast<std::int32_t>(random.below(ids)); });
    Tensor normalized = input;
    const Extent extent(input.shape());
    for (std::int64_t place = 0; !normalization.mean.empty() && place < input.type().elements();
         ++place) {
        const std::int64_t channel = place / extent.positions % extent.channels;
        const double mean = normalization.mean[channel];
        const double deviation = normalization.deviation[channel];
        constexpr double largest = std::numeric_limits<float>::max();
        float& number = input.floats()[place];
        number = static_cast<float>(std::clamp(number * deviation + mean, -largest, largest));
        normalized.floats()[place] = static_cast<float>((number - mean) / deviation);
    }
    session.write(step, value, normalized);
    return input;
}

Tensor read_answers(const Session& session, ValueId prediction, const Postprocessor& answer) {
    const StepPlan& step = session.plan().steps.front();
    Tensor output(sample_of(step.program.values[prediction].type));
    const Shape shape = without_batch(output.shape());
    std::vector<float> answers;
    for (std::int64_t row = 0; row < sample_count; ++row) {
        session.read(step, prediction, output, row);
        const Tensor own(shape, {output.floats().begin(), output.floats().end()});
        std::ranges::transform(answer.values(own), std::back_inserter(answers),
                               [](double value) { return static_cast<float>(value); });
    }
    return {with_batch(sample_count, answer.output_format.shape_for(shape)), answers};
}

WorkedSample run_sample(Session& session, const Snapshot& snapshot) {
    const StepPlan& step = session.plan().steps.front();
    WorkedSample sample;
    Random random(0, "sample");
    for (const auto& [name, value] : step.signature.inputs) {
        sample.inputs[name] =
            write_noise(session, value, snapshot.description.of(name).normalization, random);
    }
    session.run(step);
    for (std::size_t place = 0; place < snapshot.outputs.size(); ++place) {
        const auto& [name, answer] = snapshot.outputs[place];
        sample.outputs[name] =
            read_answers(session, step.signature.outputs[place].prediction, answer);
    }
    return sample;
}

}  // namespace

Tensor ExportedWeights::read(const std::string& name) const {
    Tensor whole(types_.at(name));
    for_each_chunk(whole.type(), [&](std::int64_t row, Tensor& chunk) {
        store_->read(name, chunk, row);
        std::ranges::copy(chunk.bytes(),
                          &whole.bytes()[row_offset(whole.type(), chunk.type(), row)]);
    });
    return whole;
}

RowSource ExportedWeights::rows() const {
    return [store = store_](const std::string& name, std::int64_t row, Tensor& chunk) {
        store->read(name, chunk, row);
    };
}

bool InputPort::takes_doubles() const {
    return !description.columns.empty() && needs_doubles(description.normalization);
}

const InputPort* Snapshot::table_input() const {
    const auto found = std::ranges::find_if(
        inputs, [](const InputPort& input) { return !input.description.columns.empty(); });
    return found == inputs.end() ? nullptr : &*found;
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
                      .provenance = Provenance{frozen.description, ledger_of(config.weights),
                                               file && read_provenance(config.weights).is_trained}};
    Session session =
        within(config.origin, [&] { return Session(plan_for_sample(frozen, backend), backend); });

    const StepPlan& step = session.plan().steps.front();
    for (const auto& [name, value] : step.signature.inputs) {
        const TensorType& type = step.program.values[value].type;
        snapshot.inputs.push_back(
            {name, {without_batch(type.shape), type.dtype}, snapshot.description.of(name)});
    }
    for (const ModelOutput& output : step.signature.outputs) {
        snapshot.outputs.push_back({output.name, Postprocessor(frozen, {}, output.name)});
    }
    load_start(session.parameters(), config);
    snapshot.weights = ExportedWeights(session.share_parameters());
    if (with_sample) {
        snapshot.sample = run_sample(session, snapshot);
    }
    return snapshot;
}

}  // namespace tidemark::interop
