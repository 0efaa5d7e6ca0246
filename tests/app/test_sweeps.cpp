#include <QTest>
#include <csignal>
#include <set>

#include "engine/model/model_file.h"
#include "engine/runs/provenance.h"
#include "engine/runs/run_folder.h"
#include "engine/runs/run_record.h"
#include "engine/runs/sweep/search_space.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/models.h"
#include "tests/support/program.h"
#include "tests/support/suite.h"
#include "tests/support/weights.h"

using namespace tidemark;
using namespace tidemark::testing;

namespace {

using Words = std::vector<std::string>;

Words operator+(Words first, const Words& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

Weights weights_of_run(const std::filesystem::path& run) {
    return load_safetensors(RunFolder::weights_in(run));
}

std::string statuses_of(const Json& sweep) {
    std::string letters;
    for (const Json& run : sweep.at("runs")) {
        letters += run.at("status").get<std::string>().substr(0, 2) + " ";
    }
    return letters;
}

}  // namespace

class TestSweeps : public QObject {
    Q_OBJECT

private slots:
    void init() {
        scratch_ = std::make_unique<Scratch>();
        scratch_->write("data.npz", stripes_npz(120));
        model_ = scratch_->write("m.json",
                                 stripes_model("'data': {'path': 'data.npz', 'validation': 0.25}, "
                                               "'training': {'epochs': 9, 'batch': 10}"));
    }

    void twelve_runs_are_killed_halfway_finished_compared_and_the_best_exported() {
        const Words grid = sweep() + Words{"--vary", "training.lr=1e-6,1e-5,1e-4,0.01",
                                           "--vary=nodes.conv.channels=2..4"};
        {
            Launched first(grid);
            first.wait_for("Run 7 of 12");
            first.send(SIGKILL);
            QCOMPARE(first.finish().status, -1);
        }
        const Json half = json_of(grid + Words{"--plan"});
        QVERIFY(statuses_of(half).starts_with("fi fi fi fi fi fi ") &&
                statuses_of(half).ends_with("st "));
        const std::filesystem::path done =
            RunFolder::metrics_in(half["runs"][0]["path"].get<std::string>());
        const auto written = std::filesystem::last_write_time(done);

        const Json whole = json_of(grid);
        QVERIFY(std::filesystem::last_write_time(done) == written);
        std::pair best{0.0, 0.0};
        std::string best_path;
        for (std::size_t place = 0; place < 12; ++place) {
            const Json& run = whole.at("runs").at(place);
            QVERIFY(run.at("status") == "finished" && run.at("step_ms") > 0);
            QVERIFY(run.at("peak_bytes") == half["runs"][place]["peak_bytes"]);
            const std::pair<double, double> own{run["validation"]["accuracy"],
                                                -run["validation"]["loss"].get<double>()};
            if (own > best) {
                best = own;
                best_path = run.at("path");
            }
        }
        QVERIFY(whole.at("best") == best_path);
        QVERIFY(whole["runs"][6]["values"] ==
                Json({{"training.lr", 1e-4}, {"nodes.conv.channels", 2}}));

        json_of({"train", model_, "--out", at("alone"), "--threads", "1", "--set",
                 "training.lr=1e-4", "--set=nodes.conv.channels=2"});
        QVERIFY(weights_of_run(at("alone")) ==
                weights_of_run(whole["runs"][6]["path"].get<std::string>()));
        json_of({"export", best_path, "--format", "frozen", "--out", at("best.json")});
        QVERIFY(load_safetensors(at("best.safetensors")) == weights_of_run(best_path));
    }

    void what_cannot_train_or_diverges_stops_no_other() {
        const Words call = sweep() + Words{"--epochs", "1",
                                           "--set",    "training.optimizer=sgd",
                                           "--vary",   "training.lr=1e9,0.01",
                                           "--vary",   "memory.budget=1KiB,null"};
        const Json planned = json_of(call + Words{"--plan"});
        QCOMPARE(statuses_of(planned), "fa st fa st ");
        QVERIFY(planned["runs"][0]["peak_bytes"] > 1024 && !std::filesystem::exists(at("sweep")));
        VERIFY_CONTAINS(planned["runs"][0]["reason"].get<std::string>(), "over the budget");

        const Json result = json_of(call);
        QCOMPARE(statuses_of(result), "fa fa fa fi ");
        QVERIFY(result.at("best") == result["runs"][3]["path"]);
        const Outcome again = run_tidemark(call);
        QVERIFY(again.status == 0 && again.err.find("Run ") == std::string::npos);
        QCOMPARE(run_tidemark(call + Words{"--only", "2"}).status, 1);
        VERIFY_CONTAINS(complaint(call + Words{"--only", "1"}), "over the budget");
    }

    void other_seeds_share_the_split_and_resume_on_it() {
        const Words call =
            sweep() + Words{"--vary", "training.seed=0,1", "--folds", "2", "--epochs", "2"};
        json_of(call + Words{"--steps", "3"});
        const Json runs = json_of(call).at("runs");
        const auto held_out = [&](int run) {
            return read_ledger(runs[run]["path"].get<std::string>()).held_out;
        };
        QVERIFY(held_out(0) == held_out(2) && held_out(1) == held_out(3) &&
                held_out(0) != held_out(1));
        QVERIFY(runs[3]["steps"] == 12);
        QVERIFY(weights_of_run(runs[0]["path"].get<std::string>()) !=
                weights_of_run(runs[2]["path"].get<std::string>()));
    }

    void halving_stops_the_laggards_and_leaves_the_winner_its_weights() {
        const Words call =
            sweep() + Words{"--set",  "training.monitor=loss",           "--halving", "2",
                            "--vary", "training.lr=1e-5,0.003,1e-7,3e-4"};
        const Json result = json_of(call);
        QCOMPARE(statuses_of(result), "st fi st st ");
        std::vector<int> steps;
        for (const Json& run : result.at("runs")) {
            steps.push_back(run.at("steps"));
        }
        QCOMPARE(steps, (std::vector{18, 81, 18, 45}));
        QVERIFY(json_of(call).at("runs") == result.at("runs"));
        json_of({"train", model_, "--out", at("alone"), "--threads", "1", "--set",
                 "training.lr=0.003"});
        QVERIFY(weights_of_run(at("alone")) ==
                weights_of_run(result.at("best").get<std::string>()));
    }

    void a_random_search_is_seeded_within_its_ranges_and_extends() {
        const Model model = parse_model(contents(model_));
        const auto names = [&](std::int64_t trials, const Model& of) {
            Words found;
            for (const Variant& variant : list_variants(
                     {{"training.lr=log:1e-4..1", "nodes.conv.kernel=1..3"}, trials}, of)) {
                found.push_back(variant.name());
            }
            return found;
        };
        Words longer = names(9, model);
        longer.resize(5);
        QCOMPARE(names(5, model), longer);
        Model reseeded = model;
        reseeded.training["seed"] = 1;
        QVERIFY(names(5, reseeded) != longer);

        int small = 0;
        std::set<std::int64_t> kernels;
        for (const Variant& variant :
             list_variants({{"training.lr=log:1e-4..1", "nodes.conv.kernel=1..3"}, 400}, model)) {
            const double rate = variant.values[0].value.value_or(0).number();
            QVERIFY(rate >= 1e-4 && rate <= 1);
            small += rate < 1e-2 ? 1 : 0;
            kernels.insert(variant.values[1].value.value_or(0).integer());
        }
        QVERIFY(small > 160 && small < 240);
        QCOMPARE(kernels, (std::set<std::int64_t>{1, 2, 3}));
    }

    void values_may_be_lists_and_never_leave_the_folder() {
        const Model model = parse_model(contents(model_));
        const auto variants = list_variants(
            {{"nodes.conv.kernel=[3, 5], 3", R"(data.path=../a,"..,a",.._a)"}}, model);
        QCOMPARE(variants.size(), 6);
        QCOMPARE(variants[1].values[0].assignment(), "nodes.conv.kernel=[3, 5]");
        QCOMPARE(variants[1].values[1].assignment(), R"(data.path="..,a")");
        QVERIFY(variants[0].name().find('/') == std::string::npos &&
                variants[0].name() != variants[2].name());
    }

    void mistakes_are_refused_before_anything_is_made() {
        for (const auto& [axis, message] : std::vector<std::pair<std::string, std::string>>{
                 {"training.lrr=1", "did you mean 'lr'"},
                 {"nodes.con.kernel=1", "did you mean 'conv'"},
                 {"training.lr=0.1,fast", "'lr' must be"},
                 {"training.lr=0.1,", "empty value"},
                 {"training.lr=0.1..1", "number of trials"},
                 {"nodes.conv.kernel=null", "no default"},
                 {"training.seed=0..5000", "number of trials"}}) {
            VERIFY_CONTAINS(complaint(sweep() + Words{"--vary", axis}), message);
        }
        VERIFY_CONTAINS(complaint(sweep()), "something to vary");
        QVERIFY(!std::filesystem::exists(at("sweep")));
        const Words call = sweep() + Words{"--vary", "training.lr=0.1", "--steps", "1"};
        json_of(call);
        VERIFY_CONTAINS(complaint(call + Words{"--batch", "7"}), "sweep of another model");
        VERIFY_CONTAINS(complaint({"sweep", model_, "--vary", "training.lr=0.1", "--out", at("")}),
                        "holds no sweep");
    }

    void set_reaches_nested_blocks_and_stays_with_the_run() {
        const std::string nested = scratch_->write(
            "nested.json",
            model_text("{'id': 'x', 'type': 'input'}, {'id': 'flat', 'type': 'flatten'}, {'id': "
                       "'drop', 'type': 'dropout'}, "
                       "{'id': 'body', 'type': 'reversible', 'f': [{'id': 'a', 'type': 'dense', "
                       "'features': 3}, {'id': 'b', 'type': 'dense', 'features': 32}]}, "
                       "{'id': 'logits', 'type': 'dense', 'features': 'auto'}, {'id': 'out', "
                       "'type': 'output', 'loss': 'cross_entropy'}",
                       "'data': {'path': 'data.npz'}"));
        const Words call{"train",
                         nested,
                         "--out",
                         at("run"),
                         "--resume",
                         "--set",
                         "nodes.body.repeat=2",
                         "--set",
                         "nodes.body.g.a.features=5",
                         "--set",
                         "nodes.drop.bypass=true"};
        json_of(call + Words{"--steps", "1"});
        QVERIFY(json_of(call + Words{"--steps", "2"}).at("steps") == 2);
        const Weights weights = weights_of_run(at("run"));
        QCOMPARE(weights.at("body.1.f.a.bias").shape(), Shape{3});
        QCOMPARE(weights.at("body.1.g.a.bias").shape(), Shape{5});
        QVERIFY(source_of_run(at("run")).graph.find("drop")->is_bypassed());
        VERIFY_CONTAINS(complaint(call + Words{"--set", "nodes.body.f.a.activation=relu"}),
                        "cannot change in the middle");
        QVERIFY(json_of({"plan", at("run"), "--set", "nodes.body.repeat=3"}).at("parameters") >
                json_of({"plan", at("run")}).at("parameters"));
    }

    void a_model_starts_from_its_own_weights_in_every_verb() {
        json_of({"train", model_, "--out", at("first"), "--epochs", "2"});
        const Weights first = weights_of_run(at("first"));
        const std::string same = scratch_->write(
            "in/same.json",
            stripes_model("'data': {'path': '../data.npz'}, 'weights': '../first'"));
        QVERIFY(json_of({"eval", same}).at("loss") == json_of({"eval", at("first")}).at("loss"));

        Model changed = parse_model(contents(same));
        changed.graph.find("logits")->id = "head";
        changed.graph.find("out")->sources = {"head"};
        const std::string edited = scratch_->write("in/edited.json", format_model(changed));
        for (const Words& call : {Words{"train", "--steps", "0", "--out", at("second")},
                                  {"eval"},
                                  {"bench", "--steps", "1"},
                                  {"predict", "--data", at("data.npz"), "--out", at("y.npy")},
                                  {"export", "--format", "frozen", "--out", at("frozen.json")}}) {
            const Outcome outcome = run_tidemark(call + Words{edited});
            QVERIFY2(outcome.status == 0, outcome.err.c_str());
            VERIFY_CONTAINS(outcome.err, "no weights that fit: 'head'");
            VERIFY_CONTAINS(outcome.err, "not in the model: 'logits'");
        }
        QVERIFY(json_of({"plan", edited}).at("parameters") > 0);
        const Weights second = weights_of_run(at("second"));
        QVERIFY(second.at("conv.weight") == first.at("conv.weight") &&
                second.at("head.weight") != first.at("logits.weight"));
        QVERIFY(load_safetensors(at("frozen.safetensors")) == second);
        QVERIFY(parse_model(contents(at("frozen.json"))).weights.file.empty());
        VERIFY_CONTAINS(complaint({"eval", same, "--weights", at("frozen.safetensors")}),
                        "lacks 'logits.weight'");

        changed.weights.renames = {{"logits", "head"}};
        QVERIFY(json_of({"eval", scratch_->write("in/renamed.json", format_model(changed))})
                    .at("loss") == json_of({"eval", same}).at("loss"));
    }

private:
    std::string at(std::string_view name) const { return *scratch_ / name; }
    Words sweep() const { return {"sweep", model_, "--out", at("sweep"), "--threads", "1"}; }

    std::unique_ptr<Scratch> scratch_;
    std::string model_;
};

TIDEMARK_SUITE(sweeps, TestSweeps)
#include "test_sweeps.moc"
