#include <cmath>

#include "engine/backends/cpu/cpu_backend.h"
#include "engine/model/model_file.h"
#include "engine/runs/run_folder.h"
#include "engine/runs/training_run.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/models.h"
#include "tests/support/suite.h"
#include "tests/support/weights.h"

using namespace tidemark;
using namespace tidemark::testing;

namespace {

struct Recorder : RunObserver {
    void stepped(const StepReport& report) override { steps.push_back(report); }
    void notice(const std::string& text) override { notices += text; }

    std::vector<StepReport> steps;
    std::string notices;
};

struct Result {
    RunSummary summary;
    Recorder heard;
    std::filesystem::path folder;
    Weights weights;
};

bool is_close(double actual, double expected) {
    return std::abs(actual - expected) <= 1e-5 * std::abs(expected);
}

}  // namespace

class TestTraining : public QObject {
    Q_OBJECT

    Scratch scratch_;
    int runs_ = 0;

    Result train(Model model, const std::string& data, const std::filesystem::path& weights = {}) {
        model.data["path"] = scratch_.write("data.npz", data).string();
        Result result{.folder = scratch_ / std::to_string(++runs_)};
        const TrainingJob job{RunConfig{model, "model.json", weights}, "source",
                              std::make_shared<Dataset>(load_dataset(DataSettings(model))),
                              result.folder};
        result.summary = run_training(job, CpuBackend(), result.heard);
        result.weights = load_safetensors(result.folder / "weights.safetensors");
        return result;
    }

    /// y = w x, from w = 1, on the single sample (2, 0): the gradient is 8 w.
    double weight_after(const std::string& training) {
        save_safetensors(scratch_ / "one", {{"fc.weight", Tensor({1, 1}, {1})}});
        const Model model =
            network({1}, "{'id': 'fc', 'type': 'dense', 'features': 1, 'bias': false}",
                    "'data': {'normalize': 'none'}, 'training': {" + training + "}");
        return train(model, values_npz({2}, {0}), scratch_ / "one")
            .weights.at("fc.weight")
            .floats()[0];
    }

    static std::string values_npz(const std::vector<float>& x, const std::vector<float>& y) {
        return npz({{"x", npy("<f4", {std::ssize(x), 1}, bytes_of(x))},
                    {"y", npy("<f4", {std::ssize(y)}, bytes_of(y))}});
    }

private slots:
    void optimizers_take_the_steps_worked_out_by_hand() {
        QVERIFY(is_close(weight_after("'optimizer': 'sgd', 'lr': 0.01, 'epochs': 2"), 0.92 * 0.92));
        QVERIFY(is_close(
            weight_after(
                "'optimizer': 'sgd', 'lr': 0.01, 'epochs': 2, 'momentum': 0.5, 'weight_decay': 2"),
            0.9 - 0.01 * (0.5 * 10 + 9)));
        // Adam's first step is the learning rate, whatever the gradient.
        QVERIFY(is_close(
            weight_after("'optimizer': 'adam', 'lr': 0.1, 'epochs': 1, 'weight_decay': 2"), 0.9));
        QVERIFY(is_close(
            weight_after("'optimizer': 'adamw', 'lr': 0.1, 'epochs': 1, 'weight_decay': 2"), 0.7));
        const double mean = (0.09 * 8 + 0.1 * 7.2) / 0.19;
        const double square = (0.000999 * 64 + 0.001 * 7.2 * 7.2) / 0.001999;
        QVERIFY(is_close(weight_after("'optimizer': 'adam', 'lr': 0.1, 'epochs': 2"),
                         0.9 - 0.1 * mean / std::sqrt(square)));
    }

    void batch_norm_tracks_the_unbiased_variance() {
        const Model model =
            network({1}, "{'id': 'bn', 'type': 'batch_norm'}",
                    "'data': {'normalize': 'none', 'validation': 0}, 'training': {'epochs': 1}");
        const Weights weights = train(model, values_npz({1, 2, 6}, {0, 0, 0})).weights;
        QVERIFY(is_close(weights.at("bn.running_mean").floats()[0], 0.1 * 3));
        QVERIFY(is_close(weights.at("bn.running_var").floats()[0], 0.9 + 0.1 * 7));
    }

    void a_short_batch_runs_and_weighs_by_its_size() {
        // The network is the identity and every sample's loss is its own, so the means are known.
        std::vector<float> x(20);
        for (std::size_t index = 0; index < x.size(); ++index) {
            x[index] = static_cast<float>(index);
        }
        const Model model = network({1}, "{'id': 'same', 'type': 'flatten'}",
                                    "'data': {'normalize': 'none', 'validation': 0.5}, 'training': "
                                    "{'batch': 4, 'epochs': 1}");
        const Result result = train(model, values_npz(x, std::vector<float>(20)));
        QCOMPARE(result.heard.steps.size(), 3);
        QCOMPARE(result.heard.steps.back().samples, 2);
        QCOMPARE(result.summary.last.validation->samples, 10);
        QVERIFY(is_close(10 * result.summary.epoch_loss + 10 * result.summary.last.validation->loss,
                         2470));
    }

    void a_lone_last_sample_is_left_out_only_for_a_batch_norm() {
        const std::string data = values_npz({1, 2, 3, 4, 5}, {1, 2, 3, 4, 5});
        const std::string settings =
            "'data': {'validation': 0}, 'training': {'batch': 2, 'epochs': 2}";
        const Result normed =
            train(network({1}, "{'id': 'bn', 'type': 'batch_norm'}", settings), data);
        QCOMPARE(normed.summary.last.step, 4);
        VERIFY_CONTAINS(normed.heard.notices, "left out");
        const Result plain =
            train(network({1}, "{'id': 'fc', 'type': 'dense', 'features': 1}", settings), data);
        QCOMPARE(plain.summary.last.step, 6);
        QCOMPARE(plain.heard.notices, "");
    }

    void micro_batches_take_every_sample_and_validate_in_parts() {
        const Result result =
            train(parse_model(stripes_model(
                      "'training': {'batch': 16, 'micro_batch': 5, 'epochs': 3, 'lr': 0.02}")),
                  stripes_npz(50));
        QCOMPARE(result.heard.steps.size(), 9);
        QCOMPARE(result.heard.steps.at(0).samples + result.heard.steps.at(2).samples, 16 + 13);
        QCOMPARE(result.summary.last.validation->samples, 5);
        QVERIFY(result.summary.last.loss < result.heard.steps.front().loss / 2);
        QCOMPARE(result.summary.last.measured_peak_bytes, result.summary.planned_peak_bytes);
    }

    void a_classifier_learns_within_its_planned_memory() {
        const Result result =
            train(parse_model(stripes_model("'training': {'batch': 16, 'epochs': 5, 'lr': 0.01}")),
                  stripes_npz(150));
        QVERIFY(result.summary.epoch_loss < result.heard.steps.front().loss / 10);
        QCOMPARE(result.summary.last.validation->accuracy, 1.0);
        for (const StepReport& step : result.heard.steps) {
            QCOMPARE(step.measured_peak_bytes, result.summary.planned_peak_bytes);
            QCOMPARE(step.allocations, 0);
            QVERIFY(step.occupied_bytes < step.requested_bytes);
            QCOMPARE(step.validation.has_value(), step.step % 9 == 0);
        }
    }

    void a_seed_gives_the_same_bits() {
        const auto weights = [&](const char* seed) {
            return train(parse_model(stripes_model(
                             "'training': {'epochs': 2, 'seed': " + std::string(seed) + "}")),
                         stripes_npz(90))
                .weights;
        };
        QCOMPARE(weights("4"), weights("4"));
        QVERIFY(weights("4") != weights("5"));
    }

    void a_run_folder_opens_and_trains_on_from_its_weights() {
        const Result first = train(
            parse_model(stripes_model("'training': {'epochs': 6, 'lr': 0.01}")), stripes_npz(90));
        const OpenedModel opened = open_model(first.folder);
        QCOMPARE(opened.model.description->normalization.mean.size(), 1);
        QCOMPARE(contents(first.folder / "source.json"), "source");
        QCOMPARE(std::ranges::count(contents(first.folder / "metrics.csv"), '\n'),
                 first.summary.last.step + 1);
        const Result second = train(opened.model, stripes_npz(90), opened.weights);
        QVERIFY(second.heard.steps.front().loss < first.heard.steps.front().loss / 10);
    }

    void weights_that_do_not_fit_are_listed_before_anything_is_written() {
        save_safetensors(scratch_ / "w",
                         {{"fc.weight", Tensor({1, 2}, {1, 2})}, {"extra", Tensor({1}, {0})}});
        const std::string message = rejection_of([&] {
            train(network({1}, "{'id': 'fc', 'type': 'dense', 'features': 1}"),
                  values_npz({1}, {1}), scratch_ / "w");
        });
        VERIFY_CONTAINS(message, "w: lacks 'fc.bias'");
        VERIFY_CONTAINS(message, "w: has 'extra', which is no weight");
        VERIFY_CONTAINS(message, "w: 'fc.weight' is [1, 2], but the model's is [1, 1]");
        QVERIFY(!std::filesystem::exists(scratch_ / std::to_string(runs_)));
    }

    void divergence_stops_the_run_and_keeps_the_last_good_weights() {
        QVERIFY_THROWS_EXCEPTION(std::runtime_error,
                                 weight_after("'optimizer': 'sgd', 'lr': 1e9, 'epochs': 50"));
        const Weights kept =
            load_safetensors(scratch_ / std::to_string(runs_) / "weights.safetensors");
        QVERIFY(std::isfinite(kept.at("fc.weight").floats()[0]));
    }
};

TIDEMARK_SUITE(training, TestTraining)
#include "test_training.moc"
