#include <QCheckBox>
#include <QImage>
#include <QLabel>
#include <QLineEdit>
#include <QListWidget>
#include <QMimeData>
#include <QPlainTextEdit>
#include <QProcess>
#include <QPushButton>
#include <QSlider>
#include <QTabWidget>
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
#include "ui/theme/theme.h"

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

OpenedModel bigram_model(const Scratch& scratch, const std::string& settings) {
    return open_model(scratch.write(
        "m.json",
        model_text("{'id': 'x', 'type': 'input', 'shape': [8], 'tokens': true}, {'id': 'e', "
                   "'type': 'embedding', 'features': 8}, {'id': 'logits', 'type': 'dense', "
                   "'features': 'auto', 'per_position': true}, {'id': 'out', 'type': 'output', "
                   "'loss': 'cross_entropy'}",
                   settings)));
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

/// But for the rounding of a level.
bool looks_alike(const QImage& a, const QImage& b) {
    const auto is_near = [](uchar left, uchar right) { return std::abs(left - right) <= 1; };
    return std::equal(a.constBits(), a.constBits() + a.sizeInBytes(), b.constBits(),
                      b.constBits() + b.sizeInBytes(), is_near);
}

void click_run(Driver& user, const QString& name, Qt::KeyboardModifiers modifiers = {}) {
    auto& list = user.shown<QTreeWidget>("runs");
    QTest::mouseClick(
        list.viewport(), Qt::LeftButton, modifiers,
        list.visualItemRect(list.findItems(name, Qt::MatchExactly, 1).at(0)).center());
}

std::int64_t charted(Driver& user, const QString& chart, const QString& series) {
    return user.window().findChild<ui::LiveChart*>(chart)->curve(series)->count();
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
        QTRY_VERIFY_WITH_TIMEOUT(user.window().analyzer().unreadable().count > 0, patience);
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
        user.enter(ui::Workspace::data);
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

    void a_language_model_shows_its_text_and_continues_a_prompt() {
        const Scratch scratch;
        scratch.write("book.txt", QString("ebb, flo\n").repeated(40).toStdString());
        Driver user(bigram_model(
            scratch,
            "'data': {'path': 'book.txt', 'validation': 0}, 'training': {'epochs': 60, "
            "'lr': 0.1}"));
        user.enter(ui::Workspace::data);
        QVERIFY(user.settle());
        QCOMPARE(user.shown<QTableView>("rows").model()->index(1, 1).data(), "↵ebb, fl");
        user.press_button("train");
        QTRY_VERIFY_WITH_TIMEOUT(!user.document().run().empty(), patience);
        user.enter(ui::Workspace::results);
        QTRY_VERIFY_WITH_TIMEOUT(user.shown<QLabel>("summary").text().contains("perplexity"),
                                 patience);
        user.shown<QLineEdit>("prompt").setText(", f");
        QTest::keyClick(&user.shown<QLineEdit>("prompt"), Qt::Key_Return);
        QTRY_VERIFY_WITH_TIMEOUT(
            user.shown<QPlainTextEdit>("generated").toPlainText().startsWith(", flo\neb"),
            patience);
    }

    void a_chat_model_shows_its_conversations_and_answers_a_message() {
        const Scratch scratch;
        scratch.write("tokenizer.json", R"({"pre_tokenizer": {"type": "WhitespaceSplit"}, "model": {
            "type": "WordPiece", "unk_token": "?",
            "vocab": {"?": 0, "user": 1, "assistant": 2, "ebb": 3, "flow": 4, "end": 5}}})");
        scratch.write("generation_config.json", R"({"eos_token_id": 5})");
        scratch.write("chat_template.jinja",
                      "{% for m in messages %}{{ m.role }} {{ m.content }} end {% endfor %}"
                      "{{ 'assistant' if add_generation_prompt }}");
        scratch.write("d.jsonl", R"({"messages": [{"role": "user", "content": "ebb"}, )"
                                 R"({"role": "assistant", "content": "flow"}]})");
        Driver user(bigram_model(scratch,
                                 "'data': {'path': 'd.jsonl', 'tokenizer': '.', 'validation': 0}, "
                                 "'training': {'epochs': 60, 'lr': 0.1}"));
        user.enter(ui::Workspace::data);
        QVERIFY(user.settle());
        QCOMPARE(user.shown<QTableView>("rows").model()->index(0, 1).data(),
                 "user ebb end assistant flow end");
        user.press_button("train");
        QTRY_VERIFY_WITH_TIMEOUT(!user.document().run().empty(), patience);
        user.enter(ui::Workspace::results);
        QTRY_VERIFY_WITH_TIMEOUT(user.shown<QLabel>("summary").text().contains("perplexity"),
                                 patience);
        const QPlainTextEdit& text = user.shown<QPlainTextEdit>("generated");
        QTRY_COMPARE_WITH_TIMEOUT(text.toPlainText(), "flow", patience);
        user.shown<QLineEdit>("prompt").setText("ebb assistant");
        user.shown<QCheckBox>("chat").click();
        QTRY_COMPARE_WITH_TIMEOUT(text.toPlainText(), "ebb assistant flow", patience);
    }

    void a_flow_shows_samples_and_its_bits_per_dimension() {
        const Scratch scratch;
        write_images(scratch);
        Driver user(open_model(scratch.write(
            "m.json", model_text("{'id': 'x', 'type': 'input'}, {'id': 's', 'type': 'scale'}, "
                                 "{'id': 'out', 'type': 'output', 'loss': 'flow'}",
                                 "'data': {'path': 'pictures'}"))));
        user.press_button("train");
        QTRY_VERIFY_WITH_TIMEOUT(!user.document().run().empty(), patience);
        user.enter(ui::Workspace::results);
        QTRY_VERIFY_WITH_TIMEOUT(
            user.shown<QLabel>("summary").text().contains("bits per dimension"), patience);
        const auto& tiles = user.shown<ui::TileView>("Generated samples").tiles();
        QTRY_COMPARE_WITH_TIMEOUT(tiles.size(), 32, patience);
        QVERIFY(tiles[0].slices != tiles[1].slices);
    }

    void results_show_the_mislabelled_image_and_judge_a_dropped_one() {
        const Scratch scratch;
        write_images(scratch);
        Driver user(open_model(write_classifier(scratch,
                                                "'data': {'path': 'pictures', 'validation': 0}, "
                                                "'training': {'epochs': 60, 'lr': 0.003}")));
        user.press_button("train");
        QTRY_VERIFY_WITH_TIMEOUT(!user.document().run().empty(), patience);
        user.enter(ui::Workspace::results);
        QTRY_VERIFY_WITH_TIMEOUT(user.shown<QLabel>("summary").text().contains("accuracy 94.44%"),
                                 patience);
        const QAbstractItemModel& matrix = *user.shown<QTableView>("confusion").model();
        QCOMPARE(matrix.index(0, 0).data(), "12");
        QCOMPARE(matrix.index(0, 1).data(), "1");
        QCOMPARE(matrix.index(1, 0).data(), "");
        const QTreeWidgetItem& light = *user.shown<QTreeWidget>("classes").topLevelItem(1);
        QCOMPARE((QStringList{light.text(0), light.text(1), light.text(2), light.text(3),
                              light.text(4)}),
                 (QStringList{"light", "5", "0.833", "1.000", "0.909"}));
        const auto& mistakes = user.shown<ui::TileView>("Worst mistakes").tiles();
        QCOMPARE(mistakes.size(), 1);
        QCOMPARE(mistakes.front().caption, "dark → light");
        VERIFY_CONTAINS(mistakes.front().detail, "12.png");

        auto& panel = *user.window().findChild<ui::ResultsPanel*>();
        drop_on(panel, scratch / "pictures/light/17.png");
        QTRY_COMPARE_WITH_TIMEOUT(panel.findChild<QTreeWidget*>("Scores")->topLevelItemCount(), 2,
                                  patience);
        QCOMPARE(user.shown<QTreeWidget>("Scores").topLevelItem(0)->text(0), "light");
        drop_on(panel, scratch.write("note.png", "text"));
        QTRY_VERIFY_WITH_TIMEOUT(panel.findChild<QLabel*>("hint")->text().contains("note.png"),
                                 patience);

        drop_on(panel, scratch / "pictures");
        QTRY_COMPARE_WITH_TIMEOUT(user.shown<ui::TileView>("Predictions").tiles().size(), 18,
                                  patience);
        user.on_file_dialog(scratch / "saved.csv");
        QTest::mouseClick(&user.shown<QPushButton>("save_predictions"), Qt::LeftButton);
        QTRY_VERIFY_WITH_TIMEOUT(user.shown<QLabel>("notice").text().contains("saved.csv"),
                                 patience);
        json_of({"predict", user.document().run(), "--data", scratch / "pictures", "--out",
                 scratch / "cli.csv"});
        QCOMPARE(contents(scratch / "saved.csv"), contents(scratch / "cli.csv"));
    }

    void a_table_is_shown_as_one_and_its_predictions_stand_against_the_truth() {
        const Scratch scratch;
        std::string table = "day,town,size,price\n";
        for (int row = 0; row < 28; ++row) {
            table += fmt::format("2024-02-{:02},{},{},{}\n", row + 1,
                                 row % 2 == 0 ? "<b>Oslo" : "Bergen", row * row % 11,
                                 500 + 40 * (row * row % 11));
        }
        scratch.write("t.csv", table);
        Driver user(open_model(scratch.write(
            "m.json", model_text("{'id': 'x', 'type': 'input'}, {'id': 'd', 'type': 'dense', "
                                 "'features': 1}, {'id': 'out', 'type': 'output', 'loss': 'mse'}",
                                 "'data': {'path': 't.csv', 'validation': 0}, 'training': "
                                 "{'epochs': 200, 'lr': 0.05}"))));
        QVERIFY(user.settle());
        user.enter(ui::Workspace::data);
        const QAbstractItemModel& rows = *user.shown<QTableView>("rows").model();
        QCOMPARE(rows.rowCount(), 28);
        QCOMPARE(rows.headerData(0, Qt::Horizontal), "price (target)");
        QCOMPARE((QVariantList{rows.index(2, 0).data(), rows.index(2, 1).data(),
                               rows.index(2, 2).data(), rows.index(2, 3).data()}),
                 (QVariantList{"660", "2024-02-03", "<b>Oslo", "4"}));

        QVERIFY(user.train_to_the_end());
        user.enter(ui::Workspace::results);
        const auto& estimates = user.window().findChild<ui::ScatterChart*>()->estimates();
        QTRY_COMPARE_WITH_TIMEOUT(estimates.size(), 28, patience);
        QCOMPARE(estimates[2].actual, 660);
        QVERIFY(std::abs(estimates[2].predicted - 660) < 1);

        const ui::TrainedModel trained{user.document().run()};
        VERIFY_REJECTS(ui::save_predictions(trained, scratch / "t.csv", scratch / "t.csv", {}),
                       "is part of the data");
        QCOMPARE(contents(scratch / "t.csv"), table);
    }

    void samples_are_shown_as_training_draws_them() {
        const Scratch scratch;
        Driver user(open_model(write_classifier(
            scratch, "'data': {'path': 'synthetic:shapes-2d', 'augment': ['flip_all']}")));
        QVERIFY(user.settle());
        user.enter(ui::Workspace::data);
        const auto& tiles = user.shown<ui::TileView>("Samples").tiles();
        QTRY_VERIFY_WITH_TIMEOUT(!tiles.empty(), patience);
        const std::vector<ui::Tile> drawn = tiles;
        const Dataset& data = *user.window().analyzer().data();
        const std::int64_t pages = (data.size(Split::training) - 1) / 96 + 1;
        int mirrored = 0;
        for (std::int64_t place = 0; place < 12; ++place) {
            const std::int64_t index = data.drawn_sample(place * pages);
            const Sample own = data.sample(Split::training, index);
            const QImage plain =
                ui::draw_sample(own.input, own.target, ui::Theme::of(QApplication::palette()))
                    .front();
            QCOMPARE(drawn.at(place).detail, as_text(data.name(Split::training, index)));
            const QImage& shown = drawn.at(place).slices.front();
            const std::array ways{plain, plain.mirrored(true, false), plain.mirrored(false, true),
                                  plain.mirrored(true, true)};
            const auto* const way = std::ranges::find_if(
                ways, [&](const QImage& image) { return looks_alike(image, shown); });
            QVERIFY(way != ways.end());
            mirrored += way == ways.begin() ? 0 : 1;
        }
        QVERIFY(mirrored > 4);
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
        user.enter(ui::Workspace::runs);
        const QTreeWidgetItem* row =
            user.shown<QTreeWidget>("runs").findItems("whole", Qt::MatchExactly, 1).at(0);
        QCOMPARE(row->text(2), "finished");
        QCOMPARE(row->text(4), as_text(format_bytes(whole.at("measured_peak_bytes"))));

        click_run(user, "whole");
        click_run(user, "other", Qt::ControlModifier);
        QTRY_COMPARE_WITH_TIMEOUT(charted(user, "Losses", "#1"), 27, patience);
        QTRY_COMPARE_WITH_TIMEOUT(charted(user, "Losses", "#3"), 9, patience);
        user.shown<QTabWidget>("comparison").setCurrentIndex(3);
        QCOMPARE(user.shown<QTreeWidget>("differences").topLevelItemCount(), 1);
        QCOMPARE(user.shown<QTreeWidget>("differences").topLevelItem(0)->text(0), "training.batch");

        click_run(user, "other");
        QTest::mouseClick(&user.shown<QPushButton>("Open"), Qt::LeftButton);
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
        const std::int64_t so_far = charted(user, "Loss", "training");
        QTRY_VERIFY_WITH_TIMEOUT(charted(user, "Loss", "training") > so_far, patience);
        trainer.terminate();
        QVERIFY(trainer.waitForFinished(patience));
        const std::int64_t steps =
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
