#include <csignal>

#include "engine/support/json.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/models.h"
#include "tests/support/program.h"
#include "tests/support/suite.h"

using namespace tidemark;
using namespace tidemark::testing;

namespace fs = std::filesystem;

#define COMPARE_JSON(actual, expected) \
    QCOMPARE(as_text((actual).dump()), as_text(Json(expected).dump()))

class TestCommandLine : public QObject {
    Q_OBJECT

    Scratch scratch_;
    std::string model_ = scratch_.write(
        "ünï/model.json", stripes_model("'data': {'path': 'data.npz'}, 'training': {'batch': 16}"));
    std::string data_ = scratch_.write("ünï/data.npz", stripes_npz(100));

private slots:
    void help_and_version() {
        for (const char* word : {"plan", "train", "predict", "bench", "selftest"}) {
            VERIFY_CONTAINS(run_tidemark({"--help"}).out, word);
        }
        VERIFY_CONTAINS(run_tidemark({"train", "--help"}).out, "--out");
        VERIFY_CONTAINS(run_tidemark({"--version"}).out, "tidemark 0.");
    }

    void plan_gives_the_peak_that_training_then_measures() {
        const Json plan = json_of({"plan", model_, "--threads", "2"});
        COMPARE_JSON(plan.at("parameters"), 40 + 8 + 771);
        Json conv = plan.at("nodes").at(1);
        QCOMPARE(conv.erase("bytes"), 1);  // it depends on the processor's kernels
        COMPARE_JSON(
            conv,
            Json::parse(R"({"id": "conv", "type": "conv", "shape": [4, 8, 8], "parameters": 40,
                "flops": 151592,  "recomputed": false})"));
        QVERIFY(plan.at("breakdown").at("activations") > 0);
        QVERIFY(plan.at("live_peak_bytes") <= plan.at("peak_bytes"));
        for (const Json& run :
             {json_of({"train", model_, "--threads", "2", "--out", scratch_ / "planned"}),
              json_of({"bench", model_, "--threads", "2"})}) {
            COMPARE_JSON(run.at("planned_peak_bytes"), plan.at("peak_bytes"));
            COMPARE_JSON(run.at("measured_peak_bytes"), plan.at("peak_bytes"));
            COMPARE_JSON(run.at("allocations_per_step"), 0);
            QVERIFY(run.at("step_ms") > 0 && run.at("loss") > 0);
        }
        QVERIFY(json_of({"plan", model_, "--batch", "64"}).at("peak_bytes") >
                plan.at("peak_bytes"));
        VERIFY_CONTAINS(run_tidemark({"plan", model_}).out, "[4, 8, 8]");
    }

    void every_buffers_mode_has_its_planned_peak_with_validation_and_a_short_batch() {
        for (const std::string mode : {"cached", "fresh"}) {
            const Json plan = json_of({"plan", model_, "--buffers", mode});
            const Json run = json_of(
                {"train", model_, "--buffers", mode, "--epochs", "2", "--out", scratch_ / mode});
            COMPARE_JSON(run.at("measured_peak_bytes"), plan.at("peak_bytes"));
            COMPARE_JSON(run.at("cache_rebuilds"), 0);
            QCOMPARE(run.at("allocations_per_step") == 0, mode == "cached");
            QCOMPARE(run.at("cache_hits") > 0, mode == "cached");
        }
        VERIFY_CONTAINS(complaint({"plan", model_, "--buffers", "kept"}),
                        "one of shared, cached, fresh");
    }

    void a_budget_is_met_or_the_changes_that_would_meet_it_are_listed() {
        const std::string deep = project_file("resources/workloads/resnet-32.json");
        const Json run =
            json_of({"bench", deep, "--batch", "8", "--budget", "10MiB", "--steps", "1"});
        QVERIFY(run.at("measured_peak_bytes") <= 10 * mebibyte);
        QVERIFY(json_of({"plan", deep, "--batch", "8"}).at("peak_bytes") > 10 * mebibyte);
        const std::string refusal = complaint({"plan", deep, "--budget", "16MiB"});
        for (const char* part : {"training needs at least", "micro-batches of", "a batch of",
                                 "changes the numerics"}) {
            VERIFY_CONTAINS(refusal, part);
        }
        const Json largest =
            json_of({"plan", deep, "--budget", "16MiB", "--largest-batch", "--trade-offs"});
        QVERIFY(largest.at("peak_bytes") <= 16 * mebibyte && largest.at("relative_time") > 1.5);
        VERIFY_CONTAINS(refusal, ": 1.0");  // the advice is a batch that recomputes little
        QVERIFY(largest.at("trade_offs").size() > 3);
        VERIFY_CONTAINS(complaint({"plan", deep, "--largest-batch"}), "needs a budget");
        VERIFY_CONTAINS(complaint({"plan", deep, "--largest-batch", "--budget", "1MiB"}),
                        "no smaller batch fits");
        VERIFY_CONTAINS(complaint({"plan", deep, "--micro-batch", "50", "--budget", "16MiB"}),
                        "without micro-batches");
        VERIFY_CONTAINS(complaint({"plan", deep, "--batch", "2000000", "--micro-batch", "1"}),
                        "over the limit");
    }

    void the_process_grows_by_little_more_than_the_peak() {
        // Its weights are nearly all of its peak, so a copy of them on the host would show.
        const std::string wide = scratch_.write(
            "wide.json",
            model_text(R"({'id': 'x', 'type': 'input'}, {'id': 'flat', 'type': 'flatten'},
            {'id': 'a', 'type': 'dense', 'features': 2000},
            {'id': 'deep', 'type': 'group', 'repeat': 8, 'nodes': [{'id': 'b', 'type': 'dense', 'features': 2000}]},
            {'id': 'c', 'type': 'dense', 'features': 'auto'}, {'id': 'out', 'type': 'output', 'loss': 'cross_entropy'})",
                       "'training': {'optimizer': 'sgd'}"));
        const Bytes idle = max_memory_of({"--version"});
        const auto peak = json_of({"plan", wide, "--data", data_}).at("peak_bytes").get<Bytes>();
        const std::string run = scratch_ / "wide";
        for (const auto& arguments :
             {std::vector<std::string>{"train", wide, "--data", data_, "--steps", "2", "--out",
                                       run},
              {"train", run, "--steps", "2", "--out", scratch_ / "wide2"},
              {"predict", run, "--data", data_, "--out", scratch_ / "wide.npy"}}) {
            const Bytes growth = max_memory_of(arguments) - idle;
            QVERIFY2(growth > peak / 2 && growth <= peak * 11 / 10 + 48 * mebibyte,
                     qPrintable(QString("%1 for %2").arg(growth).arg(peak)));
        }
    }

    void fresh_buffers_go_back_to_the_system() {
        std::vector<std::string> arguments{
            "plan",      project_file("resources/workloads/mixer-7x7.json"),
            "--buffers", "fresh",
            "--batch",   "32"};
        const auto peak = json_of(arguments).at("peak_bytes").get<Bytes>();
        arguments.front() = std::string("bench");
        arguments.insert(arguments.end(), {"--steps", "4"});
        QVERIFY(max_memory_of(arguments) - max_memory_of({"--version"}) <=
                peak * 11 / 10 + 48 * mebibyte);
    }

    void selftest_counts_its_cases() {
        const Json result = json_of({"selftest"});
        QVERIFY(result.at("passed") > 400);
        COMPARE_JSON(result.at("failed"), 0);
        VERIFY_CONTAINS(complaint({"selftest", "--device", "gpu"}), "unknown device 'gpu'");
    }

    void train_writes_a_run_that_the_verbs_take_and_never_replace() {
        const fs::path run = scratch_ / "runs/first";
        const Json result = json_of({"train", model_, "--out", run, "--steps", "8"});
        COMPARE_JSON(result.at("steps"), 8);
        COMPARE_JSON(result.at("validation").at("samples"), 10);
        QCOMPARE(contents(run / "source.json"), contents(model_));
        QVERIFY(contents(run / "metrics.csv").starts_with("step,epoch,loss,"));
        COMPARE_JSON(json_of({"plan", run}).at("parameters"), 819);
        COMPARE_JSON(
            json_of({"train", run, "--out", scratch_ / "runs/second", "--epochs", "1"}).at("steps"),
            6);

        const std::string weights = contents(run / "weights.safetensors");
        VERIFY_CONTAINS(complaint({"train", model_, "--out", run}), "already exists");
        QCOMPARE(contents(run / "weights.safetensors"), weights);
        json_of({"train", model_, "--weights", run / "weights.safetensors", "--steps", "0", "--out",
                 scratch_ / "copy"});
        QCOMPARE(contents(scratch_ / "copy/weights.safetensors"), weights);
    }

    void ctrl_c_ends_the_run_in_good_order() {
        Launched program(
            {"train", model_, "--out", scratch_ / "cut", "--epochs", "100000000", "--json"});
        program.wait_for("validation loss");
        program.send(SIGINT);
        const Outcome outcome = program.finish();
        QCOMPARE(outcome.status, 0);
        COMPARE_JSON(Json::parse(outcome.out).at("stopped"), true);
        COMPARE_JSON(json_of({"bench", scratch_ / "cut", "--steps", "1"}).at("steps"), 1);
    }

    void mistakes_name_the_file_the_block_and_the_cause() {
        const std::string out = scratch_ / "never";
        const std::string bad =
            scratch_.write("bad.json", model_text(R"({'id': 'x', 'type': 'input'},
            {'id': 'fc', 'type': 'dense', 'features': 3}, {'id': 'out', 'type': 'output', 'loss': 'mse'})"));
        VERIFY_CONTAINS(complaint({"train", bad, "--data", data_, "--out", out}),
                        "bad.json: block 'fc': expects [C], but receives [1, 8, 8]");
        VERIFY_CONTAINS(complaint({"plan", scratch_.write("cut.json", "{\"format\":")}),
                        "cut.json: not valid JSON");
        VERIFY_CONTAINS(complaint({"plan", scratch_ / "absent.json"}),
                        "absent.json: cannot be read");
        VERIFY_CONTAINS(complaint({"train", model_, "--out", out, "--data",
                                   scratch_.write("cut.npz", "PK\3\4")}),
                        "cut.npz: is a damaged");
        VERIFY_CONTAINS(complaint({"train", bad, "--out", out}), "names no data");
        VERIFY_CONTAINS(complaint({"train", model_, "--out", out, "--weights", data_}),
                        "data.npz: is not a safetensors file");
        VERIFY_CONTAINS(complaint({"train", model_, "--out", out, "--budget", "1KiB"}),
                        "over the budget of 1.0 KiB");
        VERIFY_CONTAINS(complaint({"plan", model_, "--budget", "lots"}), "--budget");
        VERIFY_CONTAINS(complaint({"plan", model_, "--batch", "0"}), "--batch");
        qputenv("TIDEMARK_CUDA_MODULE", "absent.so");  // so that a machine with a GPU says so too
        VERIFY_CONTAINS(complaint({"plan", model_, "--device", "cuda"}), "'cuda' is not available");
        VERIFY_CONTAINS(complaint({"train", model_}), "--out is required");
        VERIFY_CONTAINS(complaint({"trian", model_}), "did you mean 'train'?");
        VERIFY_CONTAINS(complaint({model_}), "cannot open a display");
        QVERIFY(!fs::exists(out));
    }

    void small_cnn_reaches_87_percent_on_fashion_mnist_in_one_epoch() {
        const Json result =
            json_of({"train", project_file("resources/workloads/small-cnn.json"), "--data",
                     std::string(fashion_mnist), "--epochs", "1", "--out", scratch_ / "fashion"});
        COMPARE_JSON(result.at("validation").at("samples"), 6'000);
        COMPARE_JSON(result.at("test").at("samples"), 10'000);
        QVERIFY2(result.at("test").at("accuracy") >= 0.87, result.dump().c_str());
        COMPARE_JSON(result.at("allocations_per_step"), 0);
    }
};

TIDEMARK_SUITE(command_line, TestCommandLine)
#include "test_command_line.moc"
