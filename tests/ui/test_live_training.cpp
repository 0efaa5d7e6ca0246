#include <QLabel>
#include <QLineEdit>
#include <QListWidget>

#include "engine/model/model_file.h"
#include "engine/runs/run_record.h"
#include "engine/support/random.h"
#include "tests/support/checks.h"
#include "tests/support/models.h"
#include "tests/support/suite.h"
#include "tests/support/weights.h"
#include "tests/ui/driver.h"
#include "ui/charts/live_chart.h"
#include "ui/document/selection_commands.h"
#include "ui/runs/differences.h"

using namespace tidemark;
using namespace tidemark::testing;

using State = ui::RunController::State;
using Values = std::vector<double>;

namespace {

Values curve(Driver& user, const QString& chart, const QString& name) {
    Values values;
    for (const QPointF point :
         user.window().findChild<ui::LiveChart*>(chart)->curve(name)->points()) {
        values.push_back(point.y());
    }
    return values;
}

/// A column of the metrics that the engine thread itself wrote, less the empty cells.
Values logged(const std::filesystem::path& run, const QString& column, double unit = 1) {
    const QStringList lines = as_text(contents(run / "metrics.csv")).trimmed().split('\n');
    const qsizetype place = lines.front().split(',').indexOf(column);
    Values values;
    for (const QString& line : lines.sliced(1)) {
        if (const QString cell = line.split(',').at(place); !cell.isEmpty()) {
            values.push_back(cell.toDouble() / unit);
        }
    }
    return values;
}

std::vector<float> rounded(const Values& values) {
    return {values.begin(), values.end()};
}

std::filesystem::path only_run(const std::filesystem::path& home) {
    return std::filesystem::directory_iterator(home / "runs")->path();
}

}  // namespace

class TestLiveTraining : public QObject {
    Q_OBJECT

private slots:
    void a_network_built_on_an_empty_canvas_trains_and_fills_the_charts() {
        Driver user;
        const std::vector<std::string> chain{"input",   "conv",  "max_pool",
                                             "flatten", "dense", "output"};
        for (int place = 0; place < std::ssize(chain); ++place) {
            user.drag_from_palette(as_text(chain[place]),
                                   {150 + 300 * (place / 3), 80 + 130 * (place % 3)});
            if (place > 0) {
                user.wire(chain[place - 1], chain[place]);
            }
        }
        user.click("conv");
        user.type_into("channels", "6");
        user.choose("activation", "relu");
        user.click("dense");
        user.type_into("features", "auto");
        user.enter(ui::Workspace::data);
        user.type_into("path",
                       as_text(user.scratch().write("data.npz", stripes_npz(200)).string()));
        user.open_page("Training");
        user.type_into("epochs", "6");
        user.type_into("lr", "0.02");
        QVERIFY(user.settle());
        QCOMPARE(user.label_into("max_pool"), "6×6×6");
        QCOMPARE(user.label_into("output"), "3");

        user.press_button("train");
        QCOMPARE(user.window().runs().state(), State::running);
        QVERIFY(user.wait_until_idle());

        const Values loss = curve(user, "Loss", "training");
        QCOMPARE(loss.size(), 36);
        QVERIFY(loss.back() < loss.front() / 4);
        const auto run = only_run(user.scratch() / "data/tidemark");
        QCOMPARE(rounded(loss), rounded(logged(run, "loss")));
        QCOMPARE(curve(user, "Loss", "validation").size(), 6);
        QCOMPARE(rounded(curve(user, "Loss", "validation")),
                 rounded(logged(run, "validation_loss")));
        QCOMPARE(rounded(curve(user, "Step time", "measured")), rounded(logged(run, "step_ms")));
        QVERIFY(std::abs(curve(user, "Score", "validation").at(5) -
                         logged(run, "validation_accuracy", 0.01).at(5)) < 1e-4);
        QCOMPARE(curve(user, "Peak memory", "measured"),
                 logged(run, "measured_peak_bytes", mebibyte));
        QCOMPARE(curve(user, "Peak memory", "whole process"),
                 logged(run, "process_bytes", mebibyte));
        QCOMPARE(curve(user, "Peak memory", "predicted"), curve(user, "Peak memory", "measured"));
        QCOMPARE(curve(user, "Peak memory", "measured").back() * mebibyte,
                 static_cast<double>(user.window().analyzer().forecast()->peak_bytes));
        QCOMPARE(curve(user, "Bytes written", "asked for"),
                 logged(run, "requested_bytes", mebibyte));
        QCOMPARE(curve(user, "Bytes written", "occupied"), logged(run, "occupied_bytes", mebibyte));
        QVERIFY(curve(user, "Bytes written", "occupied").front() <
                curve(user, "Bytes written", "asked for").front());
    }

    void an_edit_keeps_the_trained_weights_that_still_fit() {
        const Scratch scratch;
        Driver user(stripes(scratch, "'epochs': 2"));
        QVERIFY(user.train_to_the_end());
        const Weights first = load_safetensors(user.document().weights());

        user.click("conv");
        user.type_into("kernel", "5");
        user.open_page("Training");
        user.type_into("lr", "0");
        QVERIFY(user.train_to_the_end("Further"));
        VERIFY_CONTAINS(user.shown<QLabel>("notice").text(), "no weights that fit: 'conv'");
        const Weights second = load_safetensors(user.document().weights());
        QCOMPARE(second.at("conv.weight").shape(), (Shape{4, 1, 5, 5}));
        QVERIFY(second.at("logits.weight") == first.at("logits.weight"));

        user.trigger("Reset Weights");
        QVERIFY(user.train_to_the_end());
        QVERIFY(load_safetensors(user.document().weights()).at("logits.weight") !=
                first.at("logits.weight"));
    }

    void train_starts_from_the_seed_each_time_and_a_run_says_where_it_started() {
        const Scratch scratch;
        Driver user(stripes(scratch, "'epochs': 1"));
        std::vector<RunRecord> runs;
        std::vector<Weights> weights;
        for (const char* action : {"Train", "Train", "Further", "Train"}) {
            QVERIFY(user.train_to_the_end(action));
            runs.push_back(read_run_record(user.document().run()));
            weights.push_back(load_safetensors(user.document().weights()));
        }
        QVERIFY(weights[1] == weights[0] && weights[3] == weights[0] && weights[2] != weights[0]);
        QVERIFY(ui::find_differences(runs[0], runs[1]).empty());
        QCOMPARE(runs[2].started_from, runs[1].folder / "weights.safetensors");
        QCOMPARE(ui::find_differences(runs[1], runs[2]).at(0).first, "the seed");
    }

    void renaming_and_grouping_keep_the_weights() {
        const Scratch scratch;
        Driver user(stripes(scratch, "'epochs': 1"));
        QVERIFY(user.train_to_the_end());
        const Weights first = load_safetensors(user.document().weights());

        user.click("conv");
        ui::commands::rename(user.document(), "gone");
        user.document().undo_stack().undo();
        user.click("conv");
        ui::commands::rename(user.document(), "stem");
        user.trigger("Group");
        const std::string group = user.document().selected_path();
        user.open_page("Training");
        user.type_into("lr", "0");
        QVERIFY(user.train_to_the_end("Further"));
        QVERIFY(load_safetensors(user.document().weights()).at(group + ".0.stem.weight") ==
                first.at("conv.weight"));
    }

    void runs_follow_a_model_that_is_saved_for_the_first_time() {
        const Scratch scratch;
        OpenedModel unsaved = stripes(scratch, "'epochs': 1");
        unsaved.model = config_of(unsaved).model;
        unsaved.file.clear();
        Driver user(unsaved);
        QVERIFY(user.train_to_the_end());
        const std::filesystem::path stray = user.document().run();
        QVERIFY(user.train_to_the_end("Further"));

        std::filesystem::create_directory(scratch / "project");
        user.document().save_as(scratch / "project/net.json");
        const std::vector runs = find_runs(scratch / "project/runs");
        QCOMPARE(runs.size(), 2);
        QVERIFY(!std::filesystem::exists(stray));
        QCOMPARE(user.document().run(), runs[1]);
        QCOMPARE(read_run_record(runs[1]).started_from, runs[0] / "weights.safetensors");
        QVERIFY(user.train_to_the_end("Further"));
    }

    void the_cache_outlasts_a_run_until_it_is_cleared() {
        const Scratch scratch;
        Driver user(stripes(scratch, "'epochs': 1"));
        user.trigger("Cache All");
        QVERIFY(user.train_to_the_end());
        const double blocks = curve(user, "Allocations", "allocated").front();
        QCOMPARE(curve(user, "Allocations", "allocated"), (Values{blocks, 0, 0}));
        QCOMPARE(curve(user, "Allocations", "cache hits"), (Values{0, blocks, blocks}));
        QVERIFY(blocks >= 4);

        user.open_page("Training");
        user.type_into("batch", "64");
        QVERIFY(user.train_to_the_end());
        QCOMPARE(curve(user, "Allocations", "rebuilds"), (Values{blocks, 0}));
        QVERIFY(user.train_to_the_end());
        QCOMPARE(curve(user, "Allocations", "allocated"), (Values{0, 0}));

        user.trigger("Clear Cache");
        VERIFY_CONTAINS(user.shown<QLabel>("notice").text(), "Released");
        QVERIFY(user.train_to_the_end());
        QCOMPARE(curve(user, "Allocations", "allocated"), (Values{blocks, 0}));
    }

    void a_reversible_block_shows_its_reconstruction_error_and_warns() {
        const Scratch scratch;
        OpenedModel opened = stripes(scratch, "'epochs': 1");
        Node& block = *opened.model.graph.find("bn");
        block = {
            .id = "bn",
            .type = "reversible",
            .sources = block.sources,
            .properties = {{"repeat", 150}, {"coupling", "affine"}},
            .lists = {
                {"f",
                 parse_list(
                     R"([{"id": "c", "type": "conv", "channels": 4, "kernel": 1, "activation": "tanh"}])")}}};
        Driver user(opened);
        QVERIFY(user.train_to_the_end());
        VERIFY_CONTAINS(user.block("bn").card().measured, "error ");
        QVERIFY(user.block("bn").card().problem == Severity::warning);
        VERIFY_CONTAINS(user.window().analyzer().problems().at(0).message, "keep_input");
    }

    void a_run_pauses_resumes_and_stops_while_the_model_is_edited() {
        const Scratch scratch;
        Driver user(stripes(scratch, "'epochs': 100000000"));
        const auto steps = [&] {
            return user.window().findChild<ui::LiveChart*>("Loss")->curve("training")->count();
        };
        user.press_button("train");  // before the data has loaded
        QTRY_VERIFY_WITH_TIMEOUT(steps() > 0, 60'000);

        user.enter(ui::Workspace::build);
        user.click("conv");
        user.type_into("channels", "9");
        VERIFY_CONTAINS(user.shown<QLabel>("notice").text(), "next run");
        user.press_button("pause");
        QTest::qWait(300);
        const std::int64_t paused_at = steps();
        QTest::qWait(300);
        QVERIFY(steps() <= paused_at + 1);

        user.press_button("train");
        QTRY_VERIFY_WITH_TIMEOUT(steps() > paused_at + 5, 60'000);
        user.press_button("stop");
        QVERIFY(user.wait_until_idle());
        QCOMPARE(steps(), std::ssize(logged(only_run(scratch / ""), "loss")));
        QCOMPARE(load_safetensors(only_run(scratch / "") / "weights.safetensors")
                     .at("conv.bias")
                     .shape(),
                 Shape{4});
    }

    void rapid_train_pause_and_stop_leave_whole_runs() {
        const Scratch scratch;
        Driver user(stripes(scratch, "'epochs': 100000000"));
        Random random(0, "buttons");
        for (int press = 0; press < 300; ++press) {
            user.press_button(std::array{"train", "train", "pause", "stop"}.at(random.below(4)));
            QTest::qWait(static_cast<int>(random.below(20)));
        }
        user.press_button("stop");
        QVERIFY(user.wait_until_idle());
        QVERIFY(user.window().analyzer().problems().empty());

        const std::vector<std::filesystem::path> runs = find_runs(scratch / "runs");
        QVERIFY(runs.size() > 3);
        for (const std::filesystem::path& run : runs) {
            const RunRecord record = read_run_record(run);
            QVERIFY(record.can_resume);
            QCOMPARE(record.state.last.step, std::ssize(logged(run, "loss")));
            QCOMPARE(load_safetensors(run / "weights.safetensors").size(), 8);
        }
    }

    void a_folder_that_takes_no_run_is_named_and_the_window_goes_on() {
        const Scratch scratch;
        Driver user(stripes(scratch, "'epochs': 1"));
        scratch.write("runs", "a file in the way");
        QVERIFY(user.train_to_the_end());
        VERIFY_CONTAINS(user.shown<QListWidget>("problems").item(0)->text(),
                        "cannot start a run here");
        std::filesystem::remove(scratch / "runs");
        QVERIFY(user.train_to_the_end());
        QCOMPARE(curve(user, "Loss", "training").size(), 3);
    }

    void a_run_leaves_weights_that_were_chosen_meanwhile() {
        const Scratch scratch;
        Driver user(stripes(scratch, "'epochs': 100000000"));
        user.press_button("train");
        QTRY_VERIFY_WITH_TIMEOUT(!curve(user, "Loss", "training").empty(), 60'000);
        user.document().set_latest({"chosen"});
        user.press_button("stop");
        QVERIFY(user.wait_until_idle());
        QCOMPARE(user.document().weights(), "chosen");
    }

    void closing_the_window_mid_run_leaves_a_whole_run() {
        const Scratch scratch;
        {
            Driver user(stripes(scratch, "'epochs': 100000000"));
            user.press_button("train");
            QTRY_VERIFY_WITH_TIMEOUT(!curve(user, "Loss", "training").empty(), 60'000);
            QVERIFY(user.window().close());
        }
        Driver user(open_model(only_run(scratch / "")));
        QVERIFY(user.document().file().empty());
        QCOMPARE(load_safetensors(user.document().weights()).size(), 8);
    }

    void what_keeps_a_model_from_training_is_shown() {
        Driver without_data({workload("mlp")});
        without_data.press_button("train");
        QCOMPARE(without_data.window().runs().state(), State::idle);
        QVERIFY(without_data.shown<QLineEdit>("path").text().isEmpty());

        const Scratch scratch;
        Driver diverging(stripes(scratch, "'optimizer': 'sgd', 'lr': 1e9, 'epochs': 1000"));
        diverging.press_button("train");
        QVERIFY(diverging.wait_until_idle());
        VERIFY_CONTAINS(diverging.shown<QListWidget>("problems").item(0)->text(), "diverged");
    }

    void a_chart_is_saved_as_a_table_and_as_images() {
        const Scratch scratch;
        ui::LiveChart chart("Title", "MiB", {{"a"}, {"b"}});
        chart.add(0, 1, 0.5);
        chart.add(0, 2, 0.25);
        chart.add(1, 2, 3);
        for (const char* name : {"c.csv", "c.png", "c.pdf"}) {
            chart.save(as_text((scratch / name).string()));
        }
        QCOMPARE(contents(scratch / "c.csv"), "step,a (MiB),b (MiB)\n1,0.5,\n2,0.25,3\n");
        QVERIFY(contents(scratch / "c.png").starts_with("\x89PNG"));
        QVERIFY(contents(scratch / "c.pdf").starts_with("%PDF"));
    }
};

TIDEMARK_SUITE(live_training, TestLiveTraining)
#include "test_live_training.moc"
