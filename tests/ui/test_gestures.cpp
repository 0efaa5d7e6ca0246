#include <QClipboard>
#include <QLabel>
#include <QLineEdit>
#include <QMenu>
#include <QTest>
#include <QTreeWidget>

#include "engine/compiler/frontend/freeze.h"
#include "engine/model/model_file.h"
#include "tests/support/checks.h"
#include "tests/support/models.h"
#include "tests/support/suite.h"
#include "tests/ui/driver.h"
#include "ui/document/layout.h"
#include "ui/palette/block_list.h"

using namespace tidemark;
using namespace tidemark::testing;

namespace {

using Ids = std::vector<std::string>;

QPointF open_ground(Driver& user) {
    return user.canvas().mapToScene(60, 300);
}

void press(Driver& user, const char* keys) {
    user.press_keys(QKeySequence(keys));
}

}  // namespace

class TestGestures : public QObject {
    Q_OBJECT

private slots:
    void the_palette_has_its_sections_and_finds_the_plain_block_first() {
        Driver user({three_blocks()});
        auto& list = *user.window().findChild<ui::BlockList*>();
        for (const char* section : {"Lazy", "Cached", "Depthwise", "Reversible", "Pooling"}) {
            QVERIFY(list.findItems(section, Qt::MatchExactly).value(0)->childCount() >= 3);
        }
        VERIFY_CONTAINS(list.item_for("Dense")->toolTip(0), "Connects every input");
        list.filter("conv");
        QCOMPARE(list.currentItem()->text(0), "Convolution");
        list.filter("");
        user.drag_from_palette("Cached convolution", {120, 300});
        QVERIFY(user.document().selected_node()->properties.at("buffers") == "cached");
    }

    void tab_adds_after_the_selection_and_a_double_click_adds_at_the_cursor() {
        Driver user({three_blocks()});
        user.click("a");
        user.add("drop");
        QCOMPARE(user.sources("dropout"), Ids{"a"});
        QCOMPARE(user.sources("b"), Ids{"dropout"});
        QVERIFY(!user.has_overlaps());

        const QPointF ground = open_ground(user);
        user.double_click(ground);
        user.enter_text("max pool");
        QVERIFY(user.sources("max_pool").empty());
        QVERIFY(QLineF(user.block("max_pool").input_port(), ground).length() < 5);

        QTest::keyClick(&user.canvas(), Qt::Key_Tab);
        QTest::keyClick(QApplication::activePopupWidget()->focusWidget(), Qt::Key_Escape);
        QVERIFY(QApplication::activePopupWidget() == nullptr);
        QCOMPARE(user.document().undo_stack().count(), 2);
    }

    void a_search_does_not_outlive_its_model() {
        Driver user({three_blocks()});
        user.click("a");
        QTest::keyClick(&user.canvas(), Qt::Key_Tab);
        user.document().reset({});
        QVERIFY(QApplication::activePopupWidget() == nullptr);
    }

    void a_wire_dropped_on_nothing_asks_for_its_block() {
        Driver user({three_blocks()});
        user.drag(user.block("a").output_port(), open_ground(user));
        user.enter_text("add");
        QCOMPARE(user.sources("add"), Ids{"a"});
        QCOMPARE(user.sources("b"), Ids{"a"});
        QCOMPARE(user.document().undo_stack().count(), 1);
    }

    void a_block_dropped_on_a_wire_goes_into_it() {
        Driver user({three_blocks()});
        const double before = user.block("c").y();
        user.drag_from_palette("dense",
                               user.canvas().mapFromScene(user.wire_into("b").route().label));
        QCOMPARE(user.sources("dense"), Ids{"a"});
        QCOMPARE(user.sources("b"), Ids{"dense"});
        QVERIFY(!user.has_overlaps());
        press(user, "Ctrl+Z");
        QCOMPARE(user.block("c").y(), before);

        user.drag_from_palette("dropout", {120, 300});
        user.drag(user.block("dropout").body().center(), user.wire_into("a").route().label);
        QCOMPARE(user.sources("a"), Ids{"dropout"});
        QVERIFY(!user.has_overlaps());
    }

    void a_cycle_is_refused_while_the_wire_is_held() {
        Driver user({three_blocks()});
        QWidget* view = user.canvas().viewport();
        QTest::mousePress(view, Qt::LeftButton, {},
                          user.canvas().mapFromScene(user.block("b").output_port()));
        QTest::mouseMove(view, user.canvas().mapFromScene(user.block("a").body().center()));
        QCOMPARE(view->cursor().shape(), Qt::ForbiddenCursor);
        QTest::mouseMove(view, user.canvas().mapFromScene(user.block("out").body().center()));
        QCOMPARE(view->cursor().shape(), Qt::ArrowCursor);
        QTest::keyClick(&user.canvas(), Qt::Key_Escape);
        QTest::mouseRelease(view, Qt::LeftButton);
        QVERIFY(user.document().undo_stack().isClean());
    }

    void several_blocks_are_selected_and_edited_at_once() {
        Driver user({three_blocks()});
        user.drag(user.block("a").body().topLeft() - QPointF(12, 6),
                  user.block("b").body().center());
        QCOMPARE(user.document().selection(), (ui::Selection{"a", "b"}));
        user.click("b", Qt::ControlModifier);
        user.click("c", Qt::ShiftModifier);
        QCOMPARE(user.document().selection(), (ui::Selection{"a", "c"}));
        QApplication::processEvents();
        QCOMPARE(user.shown<QLineEdit>("kernel").placeholderText(), "mixed");
        QCOMPARE(user.shown<QLineEdit>("channels").text(), "6");
        user.type_into("channels", "10");
        QCOMPARE(user.label_into("b"), "10×8×8");
        QCOMPARE(user.label_into("out"), "10×8×8");
        QVERIFY(user.document().list().find("a")->properties.at("kernel") == 1);
        QCOMPARE(user.document().undo_stack().count(), 1);
    }

    void blocks_are_copied_as_a_model_between_windows() {
        Driver first({three_blocks()});
        first.select({"b", "c"});
        press(first, "Ctrl+X");
        QCOMPARE(first.sources("out"), Ids{"a"});
        QCOMPARE(parse_model(QApplication::clipboard()->text().toStdString()).graph.nodes.size(),
                 2);

        Driver second({three_blocks()});
        press(second, "Ctrl+V");
        press(second, "Ctrl+V");
        QCOMPARE(second.document().selection(), (ui::Selection{"b3", "c3"}));
        QCOMPARE(second.sources("c2"), Ids{"b2"});
        QVERIFY(second.sources("b2").empty());
        QVERIFY(!second.has_overlaps());

        QApplication::clipboard()->setText("hello");
        press(second, "Ctrl+V");
        VERIFY_CONTAINS(second.shown<QLabel>("notice").text(), "holds no blocks");
        QCOMPARE(second.document().undo_stack().count(), 2);
    }

    void a_duplicate_reads_the_same_source_and_is_renamed_in_place() {
        Driver user({three_blocks()});
        user.click("b");
        press(user, "Ctrl+D");
        press(user, "F2");
        user.enter_text("twin");
        QCOMPARE(user.sources("twin"), Ids{"a"});
        QVERIFY(!user.has_overlaps());
        QVERIFY(user.canvas().hasFocus());
    }

    void a_bypassed_block_passes_its_source_on() {
        Driver user({three_blocks()});
        user.click("a");
        press(user, "Ctrl+/");
        QVERIFY(user.block("a").card().is_bypassed);
        QCOMPARE(user.label_into("b"), "4×8×8");
        const Model frozen = freeze(user.document().model(), nullptr);
        QVERIFY(frozen.graph.find("a") == nullptr);
        QCOMPARE(frozen.graph.find("b")->sources, Ids{"x"});
        press(user, "Ctrl+/");
        QCOMPARE(user.label_into("b"), "6×8×8");
    }

    void the_keyboard_alone_selects_moves_wires_and_edits() {
        Driver user({three_blocks()});
        for (const char* keys : {"Down", "Down", "Down", "Ctrl+Shift+J"}) {
            press(user, keys);
        }
        QVERIFY(user.sources("b").empty());
        const double x = user.block("b").x();
        for (const char* keys : {"Ctrl+Right", "Shift+Up", "Ctrl+J"}) {
            press(user, keys);
        }
        QCOMPARE(user.block("b").x(), x + 20);
        QCOMPARE(user.sources("b"), Ids{"a"});
        for (const char* keys : {"Esc", "Down", "Down", "Ctrl+I"}) {
            press(user, keys);
        }
        user.enter_text("12");
        QCOMPARE(user.label_into("b"), "12×8×8");
        press(user, "Alt+0");
        QVERIFY(user.canvas().hasFocus());
        press(user, "Shift+Tab");
        QVERIFY(!user.canvas().hasFocus());
    }

    void a_right_click_selects_and_opens_the_menu() {
        Driver user({three_blocks()});
        QTest::mouseClick(user.canvas().viewport(), Qt::RightButton, {},
                          user.canvas().mapFromScene(user.block("b").body().center()));
        QCOMPARE(user.document().selection(), ui::Selection{"b"});
        auto* menu = qobject_cast<QMenu*>(QApplication::activePopupWidget());
        QVERIFY(menu != nullptr);
        QTest::keyClick(menu, Qt::Key_B);
        QVERIFY(user.block("b").card().is_bypassed);
    }

    void the_view_zooms_at_the_cursor_pans_and_fits() {
        Driver user({three_blocks()});
        const ui::Canvas& canvas = user.canvas();
        const QRectF fitted = canvas.visible_rect();
        const QPoint cursor(100, 120);
        const QPointF under = canvas.mapToScene(cursor);
        QWheelEvent wheel(cursor, canvas.viewport()->mapToGlobal(cursor), {}, {0, 360}, {}, {},
                          Qt::NoScrollPhase, false);
        QApplication::sendEvent(canvas.viewport(), &wheel);
        QVERIFY(canvas.visible_rect().width() < fitted.width() / 1.4);
        QVERIFY((canvas.mapFromScene(under) - cursor).manhattanLength() <= 2);

        QTest::mousePress(canvas.viewport(), Qt::MiddleButton, {}, cursor);
        QTest::mouseMove(canvas.viewport(), cursor + QPoint(50, 30));
        QTest::mouseRelease(canvas.viewport(), Qt::MiddleButton, {}, cursor + QPoint(50, 30));
        QVERIFY((canvas.mapFromScene(under) - cursor - QPoint(50, 30)).manhattanLength() <= 2);

        auto& minimap = user.shown<QWidget>("minimap");
        minimap.repaint();
        QTest::mouseClick(&minimap, Qt::LeftButton);
        QVERIFY(
            QLineF(canvas.visible_rect().center(), ui::bounds_of(user.document().list()).center())
                .length() < 12);
        press(user, "Ctrl+0");
        QCOMPARE(canvas.visible_rect(), fitted);
    }

    void a_nested_block_is_found_by_name() {
        Driver user({workload("resnet-32")});
        press(user, "Ctrl+F");
        user.enter_text("stage1 conv2");
        QCOMPARE(user.document().selected_path(), "stage1.conv2");
    }

    void tidying_keeps_each_skip_of_a_u_net_in_a_lane_of_its_own() {
        Driver user({workload("unet-3d")});
        user.drag(user.block("bottom").body().center(), user.block("pool0").body().center());
        QVERIFY(user.has_overlaps());
        press(user, "Ctrl+L");
        QVERIFY(!user.has_overlaps());
        QCOMPARE(user.block("cat0").x(), user.block("enc0").x());
        QCOMPARE(user.block("cat1").x(), user.block("enc1").x());
        QVERIFY(user.block("enc0").x() < user.block("enc1").body().left());
        QVERIFY(user.block("enc1").x() < user.block("bottom").body().left());
    }

    void the_canvas_is_saved_as_an_image() {
        Driver user({three_blocks()});
        user.click("a");
        user.type_into("label", "<b>&");
        for (const char* name : {"c.png", "c.svg"}) {
            user.on_file_dialog(user.scratch() / name);
            user.trigger("Save Canvas as Image…");
        }
        QVERIFY(QImage::fromData(QByteArray::fromStdString(contents(user.scratch() / "c.png")))
                    .height() > 400);
        VERIFY_CONTAINS(contents(user.scratch() / "c.svg"), "&lt;b&gt;&amp;");
    }
};

TIDEMARK_SUITE(gestures, TestGestures)
#include "test_gestures.moc"
