#include <QAbstractButton>
#include <QDir>
#include <QLabel>
#include <QLineEdit>
#include <QListWidget>
#include <QMessageBox>

#include "engine/model/model_file.h"
#include "engine/model/property_text.h"
#include "tests/support/checks.h"
#include "tests/support/models.h"
#include "tests/support/suite.h"
#include "tests/ui/driver.h"
#include "ui/document/examples.h"
#include "ui/document/layout.h"
#include "ui/theme/theme.h"

using namespace tidemark;
using namespace tidemark::testing;

using Ids = std::vector<std::string>;

namespace {

double contrast(const QColor& a, const QColor& b) {
    const auto luminance = [](const QColor& color) {
        const auto linear = [](double part) {
            return part <= 0.04045 ? part / 12.92 : std::pow((part + 0.055) / 1.055, 2.4);
        };
        return 0.2126 * linear(color.redF()) + 0.7152 * linear(color.greenF()) +
               0.0722 * linear(color.blueF()) + 0.05;
    };
    return std::max(luminance(a) / luminance(b), luminance(b) / luminance(a));
}

}  // namespace

class TestEditor : public QObject {
    Q_OBJECT

private slots:
    void every_action_is_in_a_menu_and_has_keys_of_its_own() {
        const ui::MainWindow window({});
        std::map<QKeySequence, QString> owners;
        QVERIFY(window.action_registry().all().size() > 50);
        for (const auto& [id, action] : window.action_registry().all()) {
            QVERIFY2(std::ranges::any_of(
                         action->associatedObjects(),
                         [](const QObject* holder) { return holder->inherits("QMenu"); }),
                     qPrintable(id));
            for (const QKeySequence& keys : action->shortcuts()) {
                QCOMPARE(owners.try_emplace(keys, id).first->second, id);
            }
        }
    }

    void the_first_start_shows_an_example_that_is_ready() {
        Driver user(ui::first_example());
        QVERIFY(user.settle());
        QVERIFY(user.window().windowTitle().endsWith("Tidemark"));
        QVERIFY(user.window().analyzer().problems().empty());
        QCOMPARE(user.label_into("conv1"), "1×28×28");
        QCOMPARE(user.label_into("loss"), "10");
        VERIFY_CONTAINS(user.shown<QLabel>("peak").text(),
                        format_bytes(user.window().analyzer().forecast()->peak_bytes));
    }

    void the_layout_keeps_cards_off_the_skips_that_pass_them() {
        constexpr int blocks = 40;
        Graph graph = nested_skips(blocks);
        ui::lay_out(graph);
        for (int source = 0; source < blocks / 2 - 1; ++source) {
            const double lane = ui::rect_of(graph.nodes.at(source)).center().x();
            const int reader = blocks - 1 - source;
            QCOMPARE(ui::rect_of(graph.nodes.at(reader)).center().x(), lane);
            for (int passed = source + 1; passed < reader; ++passed) {
                QVERIFY(ui::rect_of(graph.nodes.at(passed)).left() > lane);
            }
        }
    }

    void blocks_that_a_script_adds_leave_the_placed_ones_alone() {
        Model model = residual_chain(120);
        model.graph.nodes.at(0).position = {-40, 80};
        model.graph.nodes.at(1).position = {400, 12};
        Driver user({model});
        QCOMPARE(user.document().list().nodes.at(0), model.graph.nodes.at(0));
        QCOMPARE(user.document().list().nodes.at(1), model.graph.nodes.at(1));
        QVERIFY(!user.has_overlaps());
    }

    void every_example_is_sound_and_laid_out_without_overlap() {
        QCOMPARE(std::ssize(ui::examples()), QDir(":/examples").count());
        for (const ui::Example& example : ui::examples()) {
            Driver user(ui::open_example(example.name));
            QVERIFY(user.settle());
            QVERIFY2(user.window().analyzer().problems().empty(), qPrintable(example.name));
            QVERIFY2(!user.has_overlaps(), qPrintable(example.name));
            for (const auto& wire : user.canvas().graph().wires()) {
                for (const auto& [id, item] : user.canvas().graph().blocks()) {
                    QVERIFY2(!wire->shape().intersects(item->body().adjusted(0, 8, 0, -8)),
                             qPrintable(example.name));
                }
            }
        }
    }

    void an_inspector_edit_changes_the_shapes_downstream_and_undoes() {
        Driver user({workload("small-cnn")});
        const Model before = user.document().model();
        user.click("conv1");
        user.type_into("channels", "8");
        QCOMPARE(user.label_into("fc0"), "392");
        user.choose("activation", "relu");
        user.type_into("id", "second");
        QCOMPARE(user.document().list().find("bn1")->sources, Ids{"second"});
        QCOMPARE(user.document().selection(), ui::Selection{"second"});
        QVERIFY(user.window().isWindowModified());

        user.click("bn1");
        for (int edit = 0; edit < 3; ++edit) {
            user.press_keys(QKeySequence::Undo);
        }
        QCOMPARE(user.document().model(), before);
        QVERIFY(!user.window().isWindowModified());
        user.press_keys(QKeySequence("Ctrl+Shift+Z"));
        QCOMPARE(user.label_into("fc0"), "392");
    }

    void a_bad_value_stays_in_its_field_with_the_reason() {
        Driver user({workload("small-cnn")});
        user.click("conv1");
        user.type_into("kernel", "three");
        QCOMPARE(user.shown<QLineEdit>("kernel").text(), "three");
        const auto labels = user.window().findChildren<QLabel*>();
        QVERIFY(std::ranges::any_of(labels, [](const QLabel* label) {
            return label->isVisible() && label->text().startsWith("'kernel' must be");
        }));
        user.type_into("id", "bn1");
        VERIFY_CONTAINS(user.shown<QLabel>("notice").text(), "already has the id");
        QVERIFY(user.document().undo_stack().isClean());
    }

    void a_mistake_is_marked_on_its_card_and_listed() {
        Driver user({workload("small-cnn")});
        user.click("flat");
        user.press_keys(QKeySequence(Qt::Key_Delete));
        QCOMPARE(user.document().list().find("fc0")->sources, Ids{"pool1"});
        VERIFY_CONTAINS(user.block("fc0").card().callout, "expects [C], but receives [64, 7, 7]");
        QVERIFY(!user.block("logits").card().problem);

        auto* problems = user.window().findChild<QListWidget*>("problems");
        QTest::mouseClick(problems->viewport(), Qt::LeftButton, {},
                          problems->visualItemRect(problems->item(0)).center());
        QCOMPARE(user.document().selection(), ui::Selection{"fc0"});

        user.click("pool1");
        user.press_keys(QKeySequence("Ctrl+B"));
        QTest::keyClicks(user.window().focusWidget(), "flatt");
        QTest::keyClick(user.window().focusWidget(), Qt::Key_Return);
        QCOMPARE(user.label_into("fc0"), "3136");
    }

    void wires_are_lifted_deleted_and_never_close_a_cycle() {
        Driver user({workload("mlp")});
        const auto sources = [&](const char* id) {
            return user.document().list().find(id)->sources;
        };
        user.wire("logits", "fc0");
        QCOMPARE(sources("fc0"), Ids{"flat"});
        VERIFY_CONTAINS(user.shown<QLabel>("notice").text(), "cycle");

        user.drag(user.block("fc1").input_port(), user.block("logits").body().center());
        QCOMPARE(sources("fc1"), Ids{});
        QCOMPARE(sources("logits"), Ids{"fc0"});
        user.drag(user.block("fc1").input_port(), user.block("flat").body().center());
        QCOMPARE(sources("fc1"), Ids{"flat"});

        user.click(user.canvas().graph().wires().front()->route().label);
        user.press_keys(QKeySequence(Qt::Key_Delete));
        QCOMPARE(sources("flat"), Ids{});
    }

    void a_moved_block_is_one_undo_step() {
        Driver user({workload("mlp")});
        const QRectF before = user.block("fc0").body();
        user.drag(before.center(), before.center() + QPointF(40, 20));
        QVERIFY(QLineF(ui::rect_of(*user.document().list().find("fc0")).center(),
                       before.center() + QPointF(40, 20))
                    .length() < 5);
        QCOMPARE(user.document().undo_stack().count(), 1);
        user.document().undo_stack().undo();
        QCOMPARE(user.block("fc0").body(), before);
    }

    void a_group_is_entered_and_edited_and_its_skip_passes_beside_the_cards() {
        Driver user({workload("resnet-32")});
        user.double_click("stage0");
        QCOMPARE(user.label_into("bn1"), "16×32×32");
        for (const auto& wire : user.canvas().graph().wires()) {
            for (const auto& [id, item] : user.canvas().graph().blocks()) {
                QVERIFY(!wire->shape().intersects(item->body().adjusted(0, 8, 0, -8)));
            }
        }
        user.click("conv2");
        user.type_into("channels", "7");
        user.click("bn1");
        user.press_keys(QKeySequence(Qt::Key_Escape));
        VERIFY_CONTAINS(user.block("stage0").card().callout, "block 'stage0.sum'");
        user.press_keys(QKeySequence::Undo);
        QCOMPARE(user.document().scope().size(), 1);
        QCOMPARE(user.label_into(ui::result_id), "16×32×32");
    }

    void an_unfinished_model_is_saved_and_opened_again() {
        Driver user;
        user.drag_from_palette("conv", {200, 100});
        user.drag_from_palette("group", {200, 250});
        user.type_into("label", "<b>bold</b>");
        const auto file = user.scratch() / "draft.json";
        user.on_file_dialog(file);
        user.press_keys(QKeySequence::Save);
        const Model saved = user.document().model();
        QCOMPARE(parse_model(contents(file)), saved);
        QVERIFY(!user.window().isWindowModified());

        user.press_keys(QKeySequence::New);
        QVERIFY(user.canvas().graph().blocks().empty());
        user.on_file_dialog(file);
        user.press_keys(QKeySequence::Open);
        QCOMPARE(user.document().model(), saved);
        QCOMPARE(user.block("group").card().title, "<b>bold</b>");
    }

    void unsaved_changes_are_not_lost_by_accident() {
        Driver user;
        user.drag_from_palette("dense", {200, 100});
        user.on_dialog([](QWidget& box) {
            qobject_cast<QMessageBox*>(&box)->button(QMessageBox::Cancel)->click();
        });
        QVERIFY(!user.window().close());
        QVERIFY_THROWS_EXCEPTION(std::system_error,
                                 user.document().save_as(user.scratch() / "absent/m.json"));
        QVERIFY(user.window().isWindowModified());
    }

    void saving_elsewhere_keeps_the_data_through_undo() {
        const Scratch scratch;
        const auto data = scratch.write("a/data.npz", stripes_npz(9));
        Driver user(
            open_model(scratch.write("a/m.json", stripes_model("'data': {'path': 'data.npz'}"))));
        user.drag_from_palette("dense", {20, 20});
        user.document().save_as(scratch / "m.json");
        user.document().undo_stack().undo();
        QCOMPARE(to_text(user.document().model().data.at("path")), "a/data.npz");
        QVERIFY(
            std::filesystem::equivalent(DataSettings(user.document().anchored_model()).path, data));
    }

    void text_has_enough_contrast_in_both_themes() {
        for (const ui::Theme* theme : {&ui::Theme::light(), &ui::Theme::dark()}) {
            QVERIFY(contrast(theme->text, theme->tinted(1)) >= 4.5);
            for (const QColor& ink :
                 {theme->text, theme->muted, theme->accent, theme->error, theme->warning}) {
                for (const QColor& ground : {theme->window, theme->canvas, theme->card}) {
                    QVERIFY2(contrast(ink, ground) >= 4.5,
                             qPrintable(ink.name() + " on " + ground.name()));
                }
            }
        }
    }
};

TIDEMARK_SUITE(editor, TestEditor)
#include "test_editor.moc"
