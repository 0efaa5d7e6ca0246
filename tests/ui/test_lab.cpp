#include <QComboBox>
#include <QDialog>
#include <QDoubleSpinBox>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QTabWidget>
#include <QTest>
#include <QTreeWidget>
#include <csignal>
#include <fstream>

#include "engine/model/model_file.h"
#include "engine/runs/run_notes.h"
#include "tests/support/checks.h"
#include "tests/support/models.h"
#include "tests/support/program.h"
#include "tests/support/suite.h"
#include "tests/support/weights.h"
#include "tests/ui/driver.h"
#include "ui/charts/live_chart.h"
#include "ui/charts/plot_chart.h"
#include "ui/document/folders.h"
#include "ui/runs/run_comparison.h"
#include "ui/theme/text.h"

using namespace tidemark;
using namespace tidemark::testing;

namespace {

constexpr int lab_patience = 120'000;

void push(Driver& user, const QString& button) {
    QTest::mouseClick(&user.shown<QPushButton>(button), Qt::LeftButton);
}

void click_row(QTreeWidget& list, int row, Qt::KeyboardModifiers modifiers = {}) {
    list.scrollToItem(list.topLevelItem(row));
    QTest::mouseClick(list.viewport(), Qt::LeftButton, modifiers,
                      list.visualItemRect(list.topLevelItem(row)).topLeft() + QPoint(30, 5));
}

QStringList column_of(const QTreeWidget& list, int column) {
    QStringList texts;
    for (int row = 0; row < list.topLevelItemCount(); ++row) {
        if (!list.topLevelItem(row)->isHidden()) {
            texts << list.topLevelItem(row)->text(column);
        }
    }
    return texts;
}

/// Accepts the dialog once that button allows it.
void press_when_ready(QWidget& dialog, const QString& name) {
    auto* button = dialog.findChild<QPushButton*>(name);
    if (QTest::qWaitFor([button] { return button->isEnabled(); }, lab_patience)) {
        button->click();
    } else {
        dialog.close();
    }
}

/// The worker and its run, which alone share this test's folder for data. Returns how many.
int kill_workers() {
    const std::string mark = "XDG_DATA_HOME=" + qgetenv("XDG_DATA_HOME").toStdString();
    int killed = 0;
    for (const auto& process : std::filesystem::directory_iterator("/proc")) {
        const int id = ui::path_text(process.path().filename()).toInt();
        std::ifstream environment(process.path() / "environ");
        for (std::string entry; id > 0 && id != QCoreApplication::applicationPid() &&
                                std::getline(environment, entry, '\0');) {
            killed += entry == mark && ::kill(id, SIGKILL) == 0 ? 1 : 0;
        }
    }
    return killed;
}

bool is_worked_off() {
    const RunQueue queue(ui::queue_folder());
    return queue.read().next() == nullptr && !is_locked(queue.worker_file());
}

}  // namespace

class TestLab : public QObject {
    Q_OBJECT

private slots:
    void cleanup() { kill_workers(); }

    void a_sweep_is_set_up_killed_halfway_finished_compared_and_its_best_run_exported() {
        const Scratch scratch;
        Driver user(stripes(scratch, "'epochs': 2, 'batch': 9, 'monitor': 'loss'"));
        user.enter(ui::Workspace::runs);
        user.on_dialog([](QWidget& dialog) {
            QTest::keyClicks(dialog.findChild<QLineEdit*>("values1"), "1e-6, 1e-5, 1e-4, 0.01");
            dialog.findChild<QComboBox*>("key2")->setEditText("nodes.conv.channels");
            QTest::keyClicks(dialog.findChild<QLineEdit*>("values2"), "2,3,4");
            press_when_ready(dialog, "queue");
        });
        push(user, "Sweep…");
        const QueueState& queue = user.window().queue().state();
        QCOMPARE(queue.entries.size(), 12);
        QTRY_VERIFY_WITH_TIMEOUT(RunQueue(ui::queue_folder()).read().entries.size() <= 6,
                                 lab_patience);
        QVERIFY(kill_workers() > 0);
        auto& runs = user.shown<QTreeWidget>("runs");
        QTRY_COMPARE_WITH_TIMEOUT(column_of(runs, 2).count("finished"), 12, lab_patience);
        QTRY_VERIFY_WITH_TIMEOUT(queue.entries.empty() && is_worked_off(), lab_patience);
        QCOMPARE(runs.columnCount(), 11);
        QCOMPARE((QStringList{runs.headerItem()->text(9), runs.headerItem()->text(10)}),
                 (QStringList{"lr", "conv.channels"}));

        runs.selectAll();
        const auto& scores = *user.window().findChild<ui::LiveChart*>("Validation scores");
        QTRY_COMPARE_WITH_TIMEOUT(scores.curve("#12")->count(), 2, lab_patience);
        user.shown<QTabWidget>("comparison").setCurrentIndex(1);
        const auto& timelines = user.shown<ui::PlotChart>("Memory in a step").traces();
        QTRY_COMPARE_WITH_TIMEOUT(timelines.size(), 12, lab_patience);
        const auto peak_of = [](const ui::Trace& trace) {
            return std::ranges::max(trace.points, {}, &QPointF::y).y();
        };
        QVERIFY(peak_of(timelines[0]) < peak_of(timelines[2]));
        user.shown<QTabWidget>("comparison").setCurrentIndex(2);
        const auto& by_peak = user.shown<ui::PlotChart>("Score against peak").traces();
        QCOMPARE(by_peak.at(0).points.size(), 12);

        runs.sortByColumn(3, Qt::DescendingOrder);
        QCOMPARE(runs.topLevelItem(0)->text(9), "0.01");
        QVERIFY(by_peak.at(1).labels.back().endsWith(runs.topLevelItem(0)->text(1)));
        click_row(runs, 0);
        user.on_dialog([&](QWidget& dialog) {
            dialog.findChild<QComboBox*>("format")->setCurrentText("Frozen model file");
            user.on_file_dialog(scratch / "best.json");
            dynamic_cast<QDialog&>(dialog).accept();
        });
        push(user, "Export…");
        QTRY_VERIFY_WITH_TIMEOUT(user.shown<QLabel>("notice").text().startsWith("Wrote"),
                                 lab_patience);
        QVERIFY(load_safetensors(scratch / "best.safetensors") ==
                load_safetensors(RunFolder::weights_in(
                    scratch / "runs" / ui::to_path(runs.topLevelItem(0)->text(1)))));
    }

    void the_queue_is_reordered_paused_and_cancelled_and_outlives_the_window() {
        const Scratch scratch;
        Driver user(stripes(scratch, "'epochs': 100000000"));
        user.enter(ui::Workspace::runs);
        push(user, "Pause All");
        for (const int epochs : {100'000'000, 1, 2, 3}) {
            user.document().edit("epochs",
                                 [&](Model& model) { model.training["epochs"] = epochs; });
            QVERIFY(user.settle());
            push(user, "Add");
        }
        auto& list = user.shown<QTreeWidget>("queue");
        const QStringList names = column_of(list, 0);
        QCOMPARE(QSet(names.begin(), names.end()).size(), 4);
        click_row(list, 3);
        push(user, "Up");
        push(user, "Up");
        click_row(list, 2);
        push(user, "Cancel");
        QCOMPARE(column_of(list, 0), (QStringList{names[0], names[3], names[2]}));

        push(user, "Pause All");
        QTRY_VERIFY_WITH_TIMEOUT(list.topLevelItem(0)->text(1).endsWith("%"), lab_patience);
        click_row(list, 0);
        push(user, "Pause");
        user.document().undo_stack().setClean();
        QVERIFY(user.window().close());
        QTRY_VERIFY_WITH_TIMEOUT(is_worked_off(), lab_patience);
        const auto record_of = [&](int place) {
            return read_run_record(scratch / "runs" / ui::to_path(names[place]));
        };
        QVERIFY(record_of(0).can_resume && record_of(0).state.last.step > 0);
        QCOMPARE(record_of(3).state.last.epoch, 3);
        QVERIFY(record_of(3).changed < record_of(2).changed);
        QVERIFY(!std::filesystem::exists(scratch / "runs" / ui::to_path(names[1])));

        const ui::MainWindow next({});
        QTRY_COMPARE(next.queue().state().entries.size(), 1);
    }

    void a_failure_stays_in_the_queue_and_a_run_of_the_command_line_appears_there() {
        const Scratch scratch;
        Driver user(stripes(scratch, "'epochs': 100000000, 'optimizer': 'sgd', 'lr': 1e9"));
        QVERIFY(user.settle());
        user.enter(ui::Workspace::runs);
        push(user, "Add");
        const auto& list = user.shown<QTreeWidget>("queue");
        QTRY_COMPARE_WITH_TIMEOUT(column_of(list, 1), QStringList{"failed"}, lab_patience);
        VERIFY_CONTAINS(list.topLevelItem(0)->toolTip(0), "diverged");
        QTRY_COMPARE_WITH_TIMEOUT(column_of(user.shown<QTreeWidget>("runs"), 2),
                                  QStringList{"diverged"}, lab_patience);

        const Launched outside({"train", scratch / "m.json", "--set", "training.lr=0.01",
                                "--threads", "1", "--out", scratch / "outside"});
        QTRY_COMPARE_WITH_TIMEOUT(column_of(list, 0).front(), "outside", lab_patience);
    }

    void runs_take_notes_and_tags_and_go_to_the_trash() {
        const Scratch scratch;
        Driver user(stripes(scratch, "'epochs': 1"));
        for (const char* name : {"runs/a", "runs/b"}) {
            json_of({"train", scratch / "m.json", "--out", scratch / name});
        }
        user.enter(ui::Workspace::runs);
        auto& runs = user.shown<QTreeWidget>("runs");
        QCOMPARE(runs.columnCount(), 9);
        click_row(runs, 0);
        QTest::keyClicks(&user.shown<QLineEdit>("tags"), "keep, paper");
        QTest::keyClicks(&user.shown<QLineEdit>("note"), "<b>fine");
        click_row(runs, 1);
        QVERIFY(read_run_notes(scratch / "runs/b") == (RunNotes{"<b>fine", {"keep", "paper"}}));
        QVERIFY(read_run_notes(scratch / "runs/a") == RunNotes{});
        QTRY_COMPARE(column_of(runs, 7), (QStringList{"keep, paper", ""}));

        QTest::keyClicks(&user.shown<QLineEdit>("filter"), "paper");
        QCOMPARE(column_of(runs, 1), QStringList{"b"});
        QVERIFY(!user.shown<QPushButton>("Trash").isEnabled());
        click_row(runs, 0);
        std::filesystem::create_directories(ui::user_folder());
        push(user, "Trash");
        QVERIFY(!std::filesystem::exists(scratch / "runs/b") &&
                RunFolder::holds_run(scratch / "runs/a"));
        QVERIFY(RunFolder::holds_run(user.scratch() / "data/Trash/files/b"));
    }

    void weights_follow_edits_and_the_saved_file() {
        const Scratch scratch;
        Driver user(stripes(scratch, "'epochs': 1"));
        json_of({"train", scratch / "m.json", "--out", scratch / "runs/first"});
        user.enter(ui::Workspace::runs);
        click_row(user.shown<QTreeWidget>("runs"), 0);
        push(user, "Use Weights");
        QVERIFY(user.settle());
        QCOMPARE(user.block("conv").card().origin, "pretrained");
        QCOMPARE(user.block("flat").card().origin, "");

        user.select({"conv", "bn"});
        user.trigger("Group");
        const std::string group = *user.document().selection().begin();
        user.trigger("Freeze Weights");
        user.click("flat");
        user.add("dense");
        const std::string added = *user.document().selection().begin();
        user.trigger("Learning-Rate Factor…");
        user.enter_text("0.5");
        QVERIFY(user.settle());
        QCOMPARE(user.block(group).card().origin, "pretrained");
        VERIFY_CONTAINS(user.block(group).card().badge, "frozen");
        QCOMPARE(user.block(added).card().origin, "new");
        VERIFY_CONTAINS(user.block(added).card().settings, "lr ×0.5");
        QCOMPARE(user.block("logits").card().origin, "partly new");

        user.document().save_as(scratch.write("elsewhere/next.json", ""));
        QCOMPARE(user.document().model().weights.file, "../runs/first");
        json_of({"train", scratch / "elsewhere/next.json", "--out", scratch / "second"});
        QVERIFY(user.train_to_the_end());
        const Weights trained = load_safetensors(user.document().weights());
        QVERIFY(trained == load_safetensors(scratch / "second/weights.safetensors"));
        QVERIFY(trained.at(group + ".0.conv.weight") ==
                load_safetensors(scratch / "runs/first/weights.safetensors").at("conv.weight"));
    }

    void the_finder_sets_the_rate_that_the_command_line_suggests() {
        const Scratch scratch;
        Driver user(stripes(scratch, "'optimizer': 'sgd', 'lr': 1e-9"));
        QVERIFY(user.settle());
        user.on_dialog([](QWidget& dialog) { press_when_ready(dialog, "use"); });
        user.trigger("Find a Learning Rate…");
        const double suggested = json_of({"find-lr", scratch / "m.json"}).at("suggestion");
        QCOMPARE(TrainingSettings(user.document().model()).learning_rate,
                 QString::number(suggested, 'g', 1).toDouble());
    }

    void results_give_a_binary_models_curves_and_keep_its_threshold() {
        const Scratch scratch;
        std::string table = "size,sick\n";
        for (int row = 0; row < 200; ++row) {
            table += fmt::format("{},{}\n", 0.37 * row, row + row * 37 % 90 > 170 ? "yes" : "no");
        }
        scratch.write("t.csv", table);
        Driver user(open_model(scratch.write(
            "m.json",
            model_text("{'id': 'x', 'type': 'input'}, {'id': 'd', 'type': 'dense', 'features': "
                       "'auto'}, {'id': 'out', 'type': 'output', 'loss': 'cross_entropy'}",
                       "'data': {'path': 't.csv', 'validation': 0.4}, 'training': {'lr': 0.05}"))));
        QVERIFY(user.settle());
        QVERIFY(user.train_to_the_end());
        user.enter(ui::Workspace::results);
        const auto& figures = *user.window().findChild<QTreeWidget*>("figures");
        const auto shows = [&](const Json& evaluation) {
            const auto rows = figures.findItems("recall", Qt::MatchExactly);
            return !rows.empty() &&
                   rows.front()->text(1) ==
                       QString::number(evaluation.at("recall").get<double>(), 'f', 3);
        };
        const Json plain = json_of({"eval", user.document().run()});
        QTRY_VERIFY_WITH_TIMEOUT(shows(plain), lab_patience);
        user.shown<QTabWidget>("findings").setCurrentIndex(1);
        QCOMPARE(user.shown<ui::PlotChart>("ROC").traces().at(0).points.size(),
                 plain["curves"][0]["recall"].size());

        const Json eager = json_of(
            {"eval", user.document().run(), "--threshold", "0.1", "--out", scratch / "cli.csv"});
        QVERIFY(eager.at("recall") > plain.at("recall"));
        user.shown<QDoubleSpinBox>("threshold").setValue(0.1);
        QTRY_VERIFY_WITH_TIMEOUT(shows(eager), lab_patience);
        user.on_file_dialog(scratch / "saved.csv");
        push(user, "Save Held-Out…");
        QTRY_VERIFY_WITH_TIMEOUT(user.shown<QLabel>("notice").text().contains("saved.csv"),
                                 lab_patience);
        QCOMPARE(contents(scratch / "saved.csv"), contents(scratch / "cli.csv"));
        push(user, "Keep");
        QVERIFY(json_of({"eval", user.document().run()}).at("confusion") == eager.at("confusion"));
    }

    void the_best_trade_offs_are_those_that_nothing_beats_in_both() {
        QCOMPARE(ui::find_best_trade_offs({{3, 9}, {1, 5}, {2, 4}, {1, 6}, {4, 9}, {2, 7}}),
                 (std::vector<std::size_t>{3, 5, 0}));
    }
};

TIDEMARK_SUITE(lab, TestLab)
#include "test_lab.moc"
