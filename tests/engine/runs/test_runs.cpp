#include <fstream>

#include "engine/backends/cpu/cpu_backend.h"
#include "engine/infer/evaluation.h"
#include "engine/infer/prediction.h"
#include "engine/model/model_file.h"
#include "engine/runs/metrics_file.h"
#include "engine/runs/run_data.h"
#include "engine/runs/run_folder.h"
#include "engine/runs/run_record.h"
#include "engine/runs/training_run.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/models.h"
#include "tests/support/suite.h"
#include "tests/support/weights.h"

using namespace tidemark;
using namespace tidemark::testing;
namespace fs = std::filesystem;

namespace {

/// Stops the run after that many batches, of training or of validation.
struct Stopper : RunObserver {
    explicit Stopper(int batches = 1'000'000) : left(batches) {}
    bool proceed() override { return left-- > 0; }
    void stepped(const StepReport& report) override {
        if (on_step) {
            on_step(report);
        }
    }

    int left;
    std::function<void(const StepReport&)> on_step;
};

std::vector<std::pair<double, double>> losses_in(const fs::path& run) {
    std::vector<std::pair<double, double>> losses;
    for (const StepReport& report : MetricsReader(RunFolder::metrics_in(run)).read().reports) {
        losses.emplace_back(report.loss, report.validation.value_or(Metrics{}).loss);
    }
    return losses;
}

}  // namespace

class TestRuns : public QObject {
    Q_OBJECT

    Scratch scratch_;
    CpuBackend cpu_{1};
    fs::path data_ = scratch_.write("data.npz", stripes_npz(50));

    TrainingJob job(const std::string& name, const std::string& training) const {
        const Model model = model_of(R"({'id': 'x', 'type': 'input'},
            {'id': 'conv', 'type': 'conv', 'channels': 4, 'kernel': 3},
            {'id': 'bn', 'type': 'batch_norm', 'activation': 'relu'}, {'id': 'flat', 'type': 'flatten'},
            {'id': 'drop', 'type': 'dropout'}, {'id': 'logits', 'type': 'dense', 'features': 'auto'},
            {'id': 'out', 'type': 'output', 'loss': 'cross_entropy', 'class_weights': 'balanced'})",
                                     "'data': {'path': '" + data_.string() +
                                         "', 'validation': 0.4, 'augment': ['flip', 'intensity']}, "
                                         "'training': {'batch': 8, " +
                                         training + "}");
        return {RunConfig{model, "model.json"}, "source",
                std::make_shared<Dataset>(load_dataset(DataSettings(model))), scratch_ / name};
    }

    static TrainingJob resumption(const fs::path& run) {
        const Model model = config_of(open_model(run)).model;
        return {.config = RunConfig{model, "model.json"},
                .data = std::make_shared<Dataset>(load_for_resuming(model, run)),
                .folder = run,
                .resumes = true};
    }

    RunSummary train(const TrainingJob& work, Stopper stopper = Stopper()) const {
        return run_training(work, cpu_, stopper);
    }

private slots:
    void a_run_stopped_after_any_batch_resumes_to_the_same_bits() {
        const std::string training =
            "'epochs': 2, 'schedule': 'one_cycle', 'lr': 0.05, 'clip': 1, 'micro_batch': 5";
        const fs::path whole = scratch_ / "whole";
        train(job("whole", training));
        for (int batches = 0; batches < 18; ++batches) {
            const fs::path run = scratch_ / std::to_string(batches);
            QVERIFY(train(job(std::to_string(batches), training), Stopper(batches)).stopped);
            QVERIFY(read_run_record(run).can_resume);
            const RunSummary summary = train(resumption(run));
            QCOMPARE(summary.last.measured_peak_bytes, summary.planned_peak_bytes);
            QVERIFY(contents(RunFolder::weights_in(run)) == contents(RunFolder::weights_in(whole)));
            QVERIFY(contents(RunFolder::best_in(run)) == contents(RunFolder::best_in(whole)));
            QCOMPARE(losses_in(run), losses_in(whole));
            QVERIFY(!read_run_record(run).can_resume);
        }
    }

    void a_resumed_run_refuses_other_settings_and_other_data() {
        train(job("strict", "'epochs': 2"), Stopper(2));
        const std::string metrics = contents(scratch_ / "strict/metrics.csv");
        TrainingJob changed = resumption(scratch_ / "strict");
        changed.config.model.training["seed"] = 5;
        VERIFY_REJECTS(train(changed), "its 'seed' is 0, and cannot become 5");
        scratch_.write("data.npz", stripes_npz(60));
        VERIFY_REJECTS(train(resumption(scratch_ / "strict")), "its data has changed");
        scratch_.write("data.npz", stripes_npz(50));
        QCOMPARE(contents(scratch_ / "strict/metrics.csv"), metrics);
    }

    void frozen_weights_are_kept_in_the_weights_file_alone() {
        const auto frozen = [&](const std::string& name, const std::string& start) {
            TrainingJob made = job(name, "'epochs': 2");
            made.config.model.graph.find("conv")->properties["frozen"] = true;
            made.config.weights = RunFolder::weights_in(scratch_ / start);
            return made;
        };
        Stopper never;
        run_training(job("pretrained", "'epochs': 1"), cpu_, never);
        run_training(frozen("whole-frozen", "pretrained"), cpu_, never);
        Stopper early(3);
        run_training(frozen("frozen", "pretrained"), cpu_, early);
        const fs::path weights = RunFolder::weights_in(scratch_ / "frozen");
        const WeightFile checkpoint(RunFolder::checkpoint_in(scratch_ / "frozen"));
        QVERIFY(!checkpoint.types().contains("conv.weight"));
        QVERIFY(checkpoint.types().contains("logits.weight"));

        const std::string own = contents(weights);
        Weights others = load_safetensors(weights);
        others.at("conv.bias").floats()[0] += 1;
        save_safetensors(weights, others);
        std::filesystem::remove(RunFolder::best_in(scratch_ / "frozen"));
        RunObserver silent;
        VERIFY_REJECTS(run_training(resumption(scratch_ / "frozen"), cpu_, silent),
                       "has others than the checkpoint was trained with");
        scratch_.write("frozen/best.safetensors", own);
        run_training(resumption(scratch_ / "frozen"), cpu_, never);
        QVERIFY(load_safetensors(weights) ==
                load_safetensors(RunFolder::weights_in(scratch_ / "whole-frozen")));
    }

    void patience_ends_a_run_and_the_best_weights_are_kept() {
        const TrainingJob erratic = job("erratic", "'epochs': 200, 'lr': 2, 'patience': 3");
        const RunSummary summary = train(erratic);
        const BestEpoch best = summary.best.value_or(BestEpoch{});
        QVERIFY(summary.ran_out_of_patience);
        QCOMPARE(summary.last.epoch, best.epoch + 3);
        QCOMPARE(train(resumption(erratic.folder)).last.step, summary.last.step);

        TrainingJob shorter = job("shorter", "'lr': 2");
        shorter.config.model.training["epochs"] = best.epoch;
        train(shorter);
        QVERIFY(contents(RunFolder::best_in(erratic.folder)) ==
                contents(RunFolder::weights_in(shorter.folder)));
        QVERIFY(contents(RunFolder::best_in(erratic.folder)) !=
                contents(RunFolder::weights_in(erratic.folder)));
    }

    void a_run_can_be_followed_but_not_trained_twice_at_once() {
        TrainingJob live = job("live/run", "'epochs': 2");
        live.checkpoint_interval = {};
        MetricsReader reader(RunFolder::metrics_in(live.folder));
        QVERIFY(reader.read().reports.empty());
        Stopper follower;
        follower.on_step = [&](const StepReport& report) {
            const MetricsReader::NewRows news = reader.read();
            QVERIFY(!news.restarts && news.reports.size() == 1);
            QCOMPARE(static_cast<float>(news.reports.front().loss),
                     static_cast<float>(report.loss));
            QCOMPARE(news.reports.front().validation.has_value(), report.step % 4 == 0);
            const RunRecord record = read_run_record(live.folder);
            QVERIFY(record.is_training && !record.can_resume);
            QVERIFY(record.state.last.step >= report.step - 1);
            VERIFY_REJECTS(train(resumption(live.folder)), "is being trained right now");
        };
        const RunSummary summary = train(live, follower);
        const RunRecord record = read_run_record(live.folder);
        QVERIFY(!record.is_training);
        QCOMPARE(record.state.last.step, 8);
        QCOMPARE(record.state.last.measured_peak_bytes, summary.planned_peak_bytes);
        QCOMPARE(record.state.median_milliseconds, summary.median_milliseconds);
        QCOMPARE(find_runs(scratch_ / "live"), std::vector{live.folder});
    }

    void the_reader_waits_for_a_whole_row_and_notices_a_rewind() {
        const fs::path file = scratch_.write("metrics.csv", "loss,step\n0.5,1\n0.2");
        MetricsReader reader(file);
        QCOMPARE(reader.read().reports.size(), 1);
        std::ofstream(file, std::ios::app) << "5,2\n";
        QCOMPARE(reader.read().reports.at(0).loss, 0.25);
        scratch_.write("metrics.csv", "loss,step\n0.5,1\n0.75,2\n0.1,3\n");
        const MetricsReader::NewRows news = reader.read();
        QVERIFY(news.restarts);
        QCOMPARE(news.reports.size(), 3);
    }

    void an_evaluation_agrees_with_the_prediction_for_each_sample() {
        const TrainingJob weak = job("weak", "'epochs': 1, 'lr': 0.0001");
        const Metrics trained = train(weak).last.validation.value_or(Metrics{});
        const OpenedModel opened = open_model(weak.folder);
        const RunConfig config{opened.model, "run", opened.weights};
        const Evaluation evaluation = evaluate(config, *weak.data, Split::validation, cpu_);
        QCOMPARE(evaluation.metrics.loss, trained.loss);

        Confusion confusion(3, std::vector<std::int64_t>(3));
        std::map<float, std::int64_t, std::greater<>> wrong;
        for (std::int64_t index = 0; index < 20; ++index) {
            const Prediction prediction =
                predict_sample(config, *weak.data, Split::validation, index, cpu_);
            const auto actual = static_cast<std::size_t>(prediction.sample.target.floats()[0]);
            const auto predicted = static_cast<std::size_t>(prediction.labels.floats()[0]);
            ++confusion[actual][predicted];
            if (actual != predicted) {
                wrong[prediction.scores.floats()[predicted]] = index;
            }
        }
        QCOMPARE(evaluation.confusion, confusion);
        QVERIFY(wrong.size() > 2);
        QVERIFY(std::ranges::equal(evaluation.mistakes, wrong, {}, &Mistake::index,
                                   [](const auto& entry) { return entry.second; }));
        QCOMPARE(evaluation.metrics.accuracy.value_or(0),
                 1 - static_cast<double>(wrong.size()) / 20);

        const Tensor first = weak.data->sample(Split::validation, 0).input;
        const fs::path file = scratch_.write("one.npy", npy("<f4", {1, 1, 8, 8}, first.chars()));
        DataSettings settings(config.model);
        settings.path = file;
        QVERIFY(predict_sample(config, load_inputs(settings), Split::training, 0, cpu_).scores ==
                predict_sample(config, *weak.data, Split::validation, 0, cpu_).scores);

        const std::stop_source stop;
        stop.request_stop();
        QVERIFY_THROWS_EXCEPTION(
            Stopped, evaluate(config, *weak.data, Split::validation, cpu_, {stop.get_token()}));
    }
};

TIDEMARK_SUITE(runs, TestRuns)
#include "test_runs.moc"
