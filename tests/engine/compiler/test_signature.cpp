#include <QTest>
#include <algorithm>
#include <cmath>

#include "engine/backends/cpu/cpu_backend.h"
#include "engine/backends/reference/reference_backend.h"
#include "engine/compiler/compile.h"
#include "engine/compiler/frontend/freeze.h"
#include "engine/infer/scorer.h"
#include "engine/runtime/weights.h"
#include "engine/train/benchmark.h"
#include "tests/support/checks.h"
#include "tests/support/models.h"
#include "tests/support/suite.h"

using namespace tidemark;
using namespace tidemark::testing;

namespace {

/// A few steps, on a random batch in each of those shapes in turn.
Weights weights_on(const Model& model, const DataSpec* data, const Backend& backend,
                   const std::vector<SampleShapes>& batches) {
    Trainer trainer({model}, data, backend);
    for (const SampleShapes& shapes : batches) {
        trainer.train(random_batch(trainer.plan(), 0, shapes), 1);
    }
    return read_weights(trainer.parameters());
}

/// Takes sequences of any length.
Model tagger(std::string_view rest = "") {
    return model_of(R"({'id': 'x', 'type': 'input'},
        {'id': 'stem', 'type': 'conv', 'channels': 16, 'kernel': 1},
        {'id': 'stage', 'type': 'group', 'repeat': 8, 'nodes': [
            {'id': 'c', 'type': 'conv', 'channels': 16, 'kernel': 3, 'padding': 1, 'activation': 'tanh'}]},
        {'id': 'tags', 'type': 'conv', 'channels': 'auto', 'kernel': 1},
        {'id': 'out', 'type': 'output', 'loss': 'cross_entropy'})",
                    rest);
}

SampleShapes of_length(std::int64_t length) {
    return {{input_field, {2, length}}, {target_field, {length}}};
}

/// The first length is the data's own, and the others are buckets.
DataSpec sequences(const std::vector<std::int64_t>& lengths) {
    DataSpec data = data_spec({2, lengths.front()},
                              {.shape = {lengths.front()}, .classes = {"a", "b", "c"}}, 64);
    for (const std::int64_t length : std::span(lengths).subspan(1)) {
        data.buckets.push_back(of_length(length));
    }
    return data;
}

Tensor sample_at(const Tensor& batch, std::int64_t row) {
    Tensor sample(TensorType{without_batch(batch.shape())});
    const std::int64_t size = sample.type().elements();
    for (std::int64_t at = 0; at < size; ++at) {
        sample.floats()[at] = batch.floats().empty()
                                  ? static_cast<float>(batch.integers()[row * size + at])
                                  : batch.floats()[row * size + at];
    }
    return sample;
}

}  // namespace

class TestSignature : public QObject {
    Q_OBJECT

private slots:
    void each_input_and_output_has_its_name_and_type() {
        const Plan plan = compile(two_heads(), nullptr, cpu_);
        const StepPlan& step = plan.steps.front();
        std::map<std::string, TensorType> fields;
        for (const ValueId id : step.signature.fields()) {
            fields[step.program.values[id].name] = step.program.values[id].type;
        }
        QVERIFY(fields == (std::map<std::string, TensorType>{{"image", {{5, 2, 4, 4}}},
                                                             {"columns", {{5, 3}}},
                                                             {"kind", {{5}, DType::i32}},
                                                             {"price", {{5, 1}}}}));
    }

    void the_loss_is_the_sum_of_the_outputs_losses() {
        const Model model = model_of(R"({'id': 'a', 'type': 'input', 'shape': [2]},
            {'id': 'p', 'type': 'output', 'loss': 'mse', 'from': ['a']},
            {'id': 'b', 'type': 'input', 'shape': [3]},
            {'id': 'q', 'type': 'output', 'loss': 'l1', 'from': ['b']})",
                                     "'training': {'batch': 4}");
        const Batch batch{4, [](std::int64_t, NamedTensors& rows) {
                              for (const auto& [name, value] :
                                   {std::pair{"a", 3.0f}, {"p", 1.0f}, {"b", 10.0f}, {"q", 3.0f}}) {
                                  std::ranges::fill(rows.at(name).floats(), value);
                              }
                          }};
        QCOMPARE(Trainer({model}, nullptr, cpu_).train(batch, 1).loss, 2 * 2 + 7);
    }

    void two_heads_train_alike_on_each_back_end_and_in_parts() {
        Model model = two_heads();
        const Weights start = weights_on(model, nullptr, cpu_, {});
        const Weights expected = weights_on(model, nullptr, ReferenceBackend(), {{}, {}});
        QVERIFY(update_error(weights_on(model, nullptr, cpu_, {{}, {}}), expected, start) < 1e-4);
        model.training["micro_batch"] = 2;
        QVERIFY(update_error(weights_on(model, nullptr, cpu_, {{}, {}}), expected, start) < 1e-4);
    }

    void blocks_take_the_fields_of_their_names() {
        const auto check = [](const DataSpec& data) {
            reject_errors(analyze(two_heads(), &data).diagnostics);
        };
        DataSpec data{.inputs = {{"columns", {{3}}}, {"image", {{2, 4, 4}}}},
                      .targets = {{"kind", {.classes = {"a", "b", "c"}}}, {"price", {}}},
                      .training_samples = 9};
        QCOMPARE(rejection_of([&] { check(data); }), "");
        data.inputs["picture"] = data.inputs.extract("image").mapped();
        VERIFY_REJECTS(check(data), "block 'image': the data has no input of that name");
        VERIFY_REJECTS(check(data_spec({3}, {})),
                       "the model has 2 input blocks, but the data has 1 input");
    }

    void an_input_that_leads_nowhere_is_left_out() {
        const DataSpec data = data_spec({3}, {.shape = {3}});
        const Lowering lowering =
            analyze(model_of(R"({'id': 'a', 'type': 'input'}, {'id': 'b', 'type': 'input'},
            {'id': 'd', 'type': 'dense', 'features': 'in', 'from': ['a']}, {'id': 'out', 'type': 'output', 'loss': 'mse'})"),
                    &data);
        QCOMPARE(lowering.diagnostics.size(), 1);
        VERIFY_CONTAINS(to_string(lowering.diagnostics.front()),
                        "block 'b': does not lead to the output");
    }

    void buckets_share_one_arena_which_the_longest_sizes() {
        const DataSpec longest = sequences({512});
        const DataSpec mixed = sequences({64, 512, 128});
        const Plan plan = compile(tagger(), &mixed, cpu_);
        QCOMPARE(plan.peak_bytes, compile(tagger(), &longest, cpu_).peak_bytes);
        QCOMPARE(plan.find_step(Mode::training, plan.batch, of_length(128))->shapes.at(input_field),
                 (Shape{2, 128}));
        QCOMPARE(plan.find_step(Mode::training, plan.batch, of_length(100)), nullptr);
    }

    void a_bucket_trains_as_a_plan_for_its_shape_alone_does() {
        const DataSpec alone = sequences({40});
        const DataSpec mixed = sequences({8, 40});
        QVERIFY(weights_on(tagger(), &mixed, cpu_, {of_length(40), of_length(40)}) ==
                weights_on(tagger(), &alone, cpu_, {{}, {}}));
    }

    void a_budget_holds_for_every_bucket_and_changes_no_bit() {
        const DataSpec data = sequences({64, 512, 448});
        const Bytes budget = compile(tagger(), &data, cpu_).peak_bytes * 3 / 4;
        Model tight = tagger();
        tight.memory["budget"] = budget;
        QVERIFY(compile(tight, &data, cpu_).peak_bytes <= budget);
        const std::vector batches{of_length(448), of_length(64), of_length(512)};
        QVERIFY(weights_on(tight, &data, cpu_, batches) ==
                weights_on(tagger(), &data, cpu_, batches));
    }

    void a_bucket_that_would_change_a_weight_is_not_used() {
        DataSpec data = data_spec({2, 8}, {});
        data.buckets = {{{input_field, {2, 9}}}};
        const Model model = network(
            {2, 8}, "{'id': 'f', 'type': 'flatten'}, {'id': 'd', 'type': 'dense', 'features': 1}");
        for (const StepPlan& step : compile(model, &data, cpu_).steps) {
            QCOMPARE(step.shapes.at(input_field), (Shape{2, 8}));
        }
    }

    void an_evaluation_returns_far_less_than_its_logits() {
        const Plan plan = compile(
            network({8}, "{'id': 'd', 'type': 'dense', 'features': 5000}", "", "cross_entropy"),
            nullptr, cpu_);
        const StepPlan& step = *plan.find_step(Mode::evaluation, plan.batch);
        Bytes returned = 0;
        for (const TensorType& type : step.program.types(step.program.results)) {
            returned += type.bytes();
        }
        QVERIFY(returned > 0 && returned <= 16 * plan.batch);
    }

    void a_program_scores_as_the_host_scores_its_predictions_data() {
        QTest::addColumn<QString>("loss");
        QTest::addColumn<int>("channels");
        QTest::addColumn<int>("length");
        for (const char* loss :
             {"cross_entropy", "dice_cross_entropy", "binary_cross_entropy", "l1"}) {
            QTest::addRow("%s", loss) << loss << 3 << 7;
        }
        QTest::addRow("one class a sample") << "cross_entropy" << 4 << 1;
        QTest::addRow("one logit") << "binary_cross_entropy" << 1 << 1;
    }

    void a_program_scores_as_the_host_scores_its_predictions() {
        QFETCH(const QString, loss);
        QFETCH(const int, channels);
        QFETCH(const int, length);
        // With no weights, the prediction is the input.
        const Model model =
            network({channels, length}, "{'id': 'same', 'type': 'dropout', 'rate': 0}", "",
                    loss.toStdString());
        Session session(compile(model, nullptr, cpu_), cpu_);
        const StepPlan& step = *session.plan().find_step(Mode::evaluation, session.plan().batch);
        const ModelOutput& output = step.signature.only_output();
        const Batch batch = random_batch(session.plan(), 0);
        InputWriter(step).write_samples(session, batch, 0);
        session.run(step);
        Scorer in_program(output.criterion);
        in_program.add(0, session, step, output);

        NamedTensors rows;
        for (const ValueId id : step.signature.fields()) {
            rows[step.program.values[id].name] = Tensor(step.program.values[id].type);
        }
        batch.read(0, rows);
        Scorer on_host(output.criterion);
        for (std::int64_t row = 0; row < step.batch; ++row) {
            on_host.add(row, sample_at(rows.at("x"), row), sample_at(rows.at("out"), row));
        }

        const Metrics actual = in_program.metrics();
        const Metrics expected = on_host.metrics();
        QCOMPARE(actual.samples, step.batch);
        QVERIFY(std::abs(actual.loss / expected.loss - 1) < 1e-5);
        QVERIFY(std::abs(actual.mae.value_or(1) / expected.mae.value_or(1) - 1) < 1e-5);
        QCOMPARE(actual.accuracy, expected.accuracy);
        QCOMPARE(actual.dice, expected.dice);
        QCOMPARE(in_program.confusion(), on_host.confusion());
        QCOMPARE(in_program.mistakes().at(0).index, on_host.mistakes().at(0).index);
    }

private:
    CpuBackend cpu_;
};

TIDEMARK_SUITE(signature, TestSignature)
#include "test_signature.moc"
