#include <QImage>
#include <QLabel>
#include <QListWidget>
#include <QMimeData>
#include <QPlainTextEdit>
#include <QProcess>
#include <QPushButton>
#include <QSlider>
#include <QTableView>
#include <QTest>
#include <QTreeWidget>

#include "tests/support/checks.h"
#include "tests/support/models.h"
#include "tests/support/program.h"
#include "tests/support/suite.h"
#include "tests/support/weights.h"
#include "tests/ui/driver.h"
#include "ui/charts/live_chart.h"
#include "ui/runs/differences.h"
#include "ui/samples/results_panel.h"
#include "ui/samples/tile_view.h"
#include "ui/theme/text.h"

using namespace tidemark;
using namespace tidemark::testing;

namespace {

constexpr int patience = 60'000;

/// Twelve dark images and six light ones, of which one is filed under "dark".
std::filesystem::path write_images(const Scratch& scratch) {
    for (int number = 0; number < 18; ++number) {
        QImage image(8, 8, QImage::Format_Grayscale8);
        image.fill(number < 12 ? 20 + number : 200 + number);
        const auto file =
            scratch.write(std::string(number < 13 ? "pictures/dark/" : "pictures/light/") +
                              std::to_string(number) + ".png",
                          "");
        image.save(ui::path_text(file));
    }
    return scratch / "pictures";
}

std::filesystem::path write_classifier(const Scratch& scratch, const std::string& settings) {
    return scratch.write(
        "m.json", model_text("{'id': 'x', 'type': 'input'}, {'id': 'flat', 'type': 'flatten'}, "
                             "{'id': 'logits', 'type': 'dense', 'features': 'auto'}, {'id': 'out', "
                             "'type': 'output', 'loss': 'cross_entropy'}",
                             settings));
}

void drop_on(QWidget& widget, const std::filesystem::path& file) {
    QMimeData data;
    data.setUrls({QUrl::fromLocalFile(ui::path_text(file))});
    const QPoint middle = widget.mapTo(widget.window(), widget.rect().center());
    QDragEnterEvent enter(middle, Qt::CopyAction, &data, Qt::LeftButton, {});
    QDropEvent drop(middle, Qt::CopyAction, &data, Qt::LeftButton, {});
    QApplication::sendEvent(widget.window()->windowHandle(), &enter);
    QApplication::sendEvent(widget.window()->windowHandle(), &drop);
}

void click_run(Driver& user, const QString& name, Qt::KeyboardModifiers modifiers = {}) {
    auto& list = user.shown<QTreeWidget>("runs");
    QTest::mouseClick(
        list.viewport(), Qt::LeftButton, modifiers,
        list.visualItemRect(list.findItems(name, Qt::MatchExactly, 1).at(0)).center());
}

std::size_t charted(Driver& user, const QString& chart, const QString& series) {
    return user.window().findChild<ui::LiveChart*>(chart)->curve(series)->points().size();
}

}  // namespace

class TestRunPanels : public QObject {
    Q_OBJECT

private slots:
    void dropped_data_is_shown_and_an_unreadable_file_is_named_and_skipped() {
        const Scratch scratch;
        Driver user(open_model(write_classifier(scratch, "'data': {'validation': 0}")));
        scratch.write("pictures/light/broken.png", "not a picture");
        drop_on(user.canvas(), write_images(scratch));
        QTRY_VERIFY_WITH_TIMEOUT(!user.window().analyzer().unreadable().empty(), patience);
        VERIFY_CONTAINS(user.shown<QPlainTextEdit>("notes").toPlainText(), "broken.png");
        QTest::mouseClick(&user.shown<QPushButton>("skip"), Qt::LeftButton);

        const auto& tiles = user.shown<ui::TileView>("Samples").tiles();
        QTRY_COMPARE_WITH_TIMEOUT(tiles.size(), 18, patience);
        QCOMPARE(std::ranges::count(tiles, "light", &ui::Tile::caption), 5);
        QCOMPARE(user.shown<QTreeWidget>("Class balance").topLevelItem(0)->text(2), "13");
        VERIFY_CONTAINS(user.shown<QPlainTextEdit>("notes").toPlainText(), "broken.png");
    }

    void volumes_have_a_slider_and_their_masks_in_colour() {
        const Scratch scratch;
        Driver user(
            open_model(write_classifier(scratch, "'data': {'path': 'synthetic:shapes-3d'}")));
        user.open_panel("Data");
        const auto& tiles = user.shown<ui::TileView>("Samples").tiles();
        QTRY_VERIFY_WITH_TIMEOUT(!tiles.empty(), patience);
        QVERIFY(!std::ranges::all_of(tiles.front().slices, &QImage::allGray));
        const auto shown = [&] {
            return user.shown<QListWidget>("tiles").item(0)->icon().pixmap(64).toImage();
        };
        const QImage middle = shown();
        QTest::keyClick(&user.shown<QSlider>("slice"), Qt::Key_Home);
        QVERIFY(shown() != middle);
    }

    void results_show_the_mislabelled_image_and_judge_a_dropped_one() {
        const Scratch scratch;
        write_images(scratch);
        Driver user(open_model(write_classifier(scratch,
                                                "'data': {'path': 'pictures', 'validation': 0}, "
                                                "'training': {'epochs': 60, 'lr': 0.003}")));
        user.press_button("train");
        QTRY_VERIFY_WITH_TIMEOUT(!user.document().run().empty(), patience);
        user.open_panel("Results");
        QTRY_VERIFY_WITH_TIMEOUT(user.shown<QLabel>("summary").text().contains("accuracy 94.44%"),
                                 patience);
        const QAbstractItemModel& matrix = *user.shown<QTableView>("confusion").model();
        QCOMPARE(matrix.index(0, 0).data(), "12");
        QCOMPARE(matrix.index(0, 1).data(), "1");
        QCOMPARE(matrix.index(1, 0).data(), "");
        const auto& mistakes = user.shown<ui::TileView>("Worst mistakes").tiles();
        QCOMPARE(mistakes.size(), 1);
        QCOMPARE(mistakes.front().caption, "dark → light");
        VERIFY_CONTAINS(mistakes.front().detail, "12.png");

        auto& panel = *user.window().findChild<ui::ResultsPanel*>();
        drop_on(panel, scratch / "pictures/light/17.png");
        QTRY_COMPARE_WITH_TIMEOUT(user.shown<QTreeWidget>("Scores").topLevelItemCount(), 2,
                                  patience);
        QCOMPARE(user.shown<QTreeWidget>("Scores").topLevelItem(0)->text(0), "light");
        drop_on(panel, scratch.write("note.png", "text"));
        QTRY_VERIFY_WITH_TIMEOUT(panel.findChild<QLabel*>("hint")->text().contains("note.png"),
                                 patience);
    }

    void runs_are_listed_overlaid_compared_restored_and_resumed() {
        const Scratch scratch;
        scratch.write("data.npz", stripes_npz(90));
        const std::string model =
            write_classifier(scratch, "'data': {'path': 'data.npz'}, 'training': {'epochs': 3}");
        const Json whole =
            json_of({"train", model, "--out", scratch / "runs/whole", "--batch", "9"});
        json_of({"train", model, "--out", scratch / "runs/cut", "--batch", "9", "--steps", "13"});
        json_of({"train", model, "--out", scratch / "runs/other", "--batch", "27"});
        Driver user(open_model(model));
        user.open_panel("Runs");
        const QTreeWidgetItem* row =
            user.shown<QTreeWidget>("runs").findItems("whole", Qt::MatchExactly, 1).at(0);
        QCOMPARE(row->text(2), "finished");
        QCOMPARE(row->text(4), as_text(format_bytes(whole.at("measured_peak_bytes"))));

        click_run(user, "whole");
        click_run(user, "other", Qt::ControlModifier);
        QTRY_COMPARE_WITH_TIMEOUT(charted(user, "Losses", "#1"), 27, patience);
        QTRY_COMPARE_WITH_TIMEOUT(charted(user, "Losses", "#3"), 9, patience);
        QCOMPARE(user.shown<QTreeWidget>("differences").topLevelItemCount(), 1);
        QCOMPARE(user.shown<QTreeWidget>("differences").topLevelItem(0)->text(0), "training.batch");

        click_run(user, "other");
        QTest::mouseClick(&user.shown<QPushButton>("Restore"), Qt::LeftButton);
        QCOMPARE(TrainingSettings(user.document().model()).batch, 27);
        QVERIFY(user.document().list().find("logits")->properties.at("features") == "auto");
        QCOMPARE(user.document().run().filename(), "other");

        click_run(user, "cut");
        QTest::mouseClick(&user.shown<QPushButton>("Resume"), Qt::LeftButton);
        QTRY_COMPARE_WITH_TIMEOUT(user.window().runs().state(), ui::RunController::State::idle,
                                  patience);
        QVERIFY(load_safetensors(scratch / "runs/cut/weights.safetensors") ==
                load_safetensors(scratch / "runs/whole/weights.safetensors"));
        QTRY_COMPARE_WITH_TIMEOUT(charted(user, "Loss", "training"), 27, patience);
    }

    void the_window_follows_a_run_of_the_command_line() {
        const Scratch scratch;
        scratch.write("data.npz", stripes_npz(90));
        const auto model = write_classifier(
            scratch, "'data': {'path': 'data.npz'}, 'training': {'epochs': 100000000}");
        QProcess trainer;
        trainer.setStandardErrorFile(QProcess::nullDevice());
        trainer.start(qEnvironmentVariable("TIDEMARK"),
                      {"train", ui::path_text(model), "--threads", "1", "--out",
                       ui::path_text(scratch / "run"), "--json"});
        QTRY_VERIFY_WITH_TIMEOUT(RunFolder::holds_run(scratch / "run"), patience);
        Driver user(open_model(scratch / "run"));
        QTRY_VERIFY_WITH_TIMEOUT(charted(user, "Loss", "training") > 0, patience);
        const std::size_t so_far = charted(user, "Loss", "training");
        QTRY_VERIFY_WITH_TIMEOUT(charted(user, "Loss", "training") > so_far, patience);
        trainer.terminate();
        QVERIFY(trainer.waitForFinished(patience));
        const std::size_t steps =
            Json::parse(trainer.readAllStandardOutput().toStdString()).at("steps");
        QTRY_COMPARE_WITH_TIMEOUT(charted(user, "Loss", "training"), steps, patience);
    }

    void differences_reach_nested_lists_and_ignore_defaults() {
        const auto with = [](const std::string& branch, const std::string& more) {
            return network({4},
                           "{'id': 'r', 'type': 'reversible', 'f': [{'id': 'd', 'type': 'dense', " +
                               branch + "}]}" + more);
        };
        QCOMPARE(
            ui::find_differences(
                with("'features': 2", ""),
                with("'features': 'in', 'bias': true", ", {'id': 'n', 'type': 'dropout'}")),
            (std::vector<ui::Difference>{
                {"r.f.d.features", "2", "in"}, {"out.from", "r", "n"}, {"n", "—", "dropout"}}));
    }
};

TIDEMARK_SUITE(run_panels, TestRunPanels)
#include "test_run_panels.moc"
