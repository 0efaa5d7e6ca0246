#include <QComboBox>
#include <QLabel>
#include <QLineEdit>
#include <QMenu>
#include <QTest>

#include "tests/support/checks.h"
#include "tests/support/models.h"
#include "tests/support/suite.h"
#include "tests/ui/driver.h"

using namespace tidemark;
using namespace tidemark::testing;

namespace {

bool shows_field(Driver& user, const QString& key) {
    QApplication::processEvents();
    return std::ranges::any_of(user.window().findChildren<QWidget*>(key), &QWidget::isVisible);
}

void turn_wheel(QWidget& widget) {
    const QPointF middle = widget.rect().center();
    QWheelEvent event(middle, widget.mapToGlobal(middle), {}, {0, -120}, Qt::NoButton, {},
                      Qt::NoScrollPhase, false);
    QApplication::sendEvent(&widget, &event);
}

}  // namespace

class TestInspector : public QObject {
    Q_OBJECT

private slots:
    void fields_have_words_and_hide_while_they_have_no_effect() {
        Driver user({three_blocks()});
        user.open_page("Training");
        QCOMPARE(user.shown<QLineEdit>("lr").accessibleName(), "Learning rate");
        VERIFY_CONTAINS(user.shown<QLineEdit>("lr").toolTip(), "file: lr");
        user.choose("optimizer", "adam");
        QVERIFY(!shows_field(user, "momentum"));
        user.choose("optimizer", "sgd");
        user.type_into("momentum", "0.9");
        user.choose("optimizer", "adam");
        QVERIFY(shows_field(user, "momentum"));  // what is stated is never hidden
    }

    void a_table_has_its_own_settings_and_offers_its_columns() {
        const Scratch scratch;
        scratch.write("t.csv", "R&D,\"size, mm\",kind\n1,5,a\n2,3,b\n1,4,a\n2,7,b\n");
        Driver user(open_model(scratch.write(
            "m.json", model_text("{'id': 'x', 'type': 'input'}", "'data': {'path': 't.csv'}"))));
        QVERIFY(user.settle());
        user.enter(ui::Workspace::data);
        QVERIFY(shows_field(user, "delimiter") && !shows_field(user, "augment") &&
                !shows_field(user, "spacing"));
        user.shown<QLineEdit>("target").actions().at(0)->trigger();
        auto* menu = qobject_cast<QMenu*>(QApplication::activePopupWidget());
        QCOMPARE(menu->actions().size(), 3);
        QTest::keyClick(menu, Qt::Key_Down);
        QTest::keyClick(menu, Qt::Key_Return);
        QVERIFY(user.document().model().data.at("target") == "R&D");

        user.type_into("target", R"("size, mm", R&D)");
        QCOMPARE(user.document().model().data.at("target").names(),
                 (std::vector<std::string>{"size, mm", "R&D"}));
        user.type_into("target", R"("size, mm")");
        QVERIFY(user.document().model().data.at("target") == "size, mm");
        QCOMPARE(user.shown<QLineEdit>("target").text(), R"("size, mm")");
    }

    void the_wheel_changes_only_a_field_that_has_the_focus() {
        Driver user({three_blocks()});
        user.open_page("Training");
        auto& schedule = user.shown<QComboBox>("schedule");
        turn_wheel(schedule);
        QVERIFY(user.document().undo_stack().isClean());
        schedule.setFocus();
        turn_wheel(schedule);
        QVERIFY(user.document().model().training.at("schedule") == "cosine");
    }

    void no_run_starts_while_a_field_is_refused() {
        const Scratch scratch;
        Driver user(stripes(scratch, "'epochs': 1"));
        user.open_page("Training");
        user.type_into("lr", "fast");
        user.press_button("train");
        QCOMPARE(user.window().runs().state(), ui::RunController::State::idle);
        VERIFY_CONTAINS(user.shown<QLabel>("notice").text(), "Learning rate");
        user.type_into("lr", "0.01");
        QVERIFY(user.train_to_the_end());
    }

    void a_cards_settings_are_edited_in_place() {
        Driver user({network(
            {2, 8}, "{'id': 'c', 'type': 'conv', 'channels': 4, 'kernel': 3, 'bias': false}")});
        user.double_click("c");
        QCOMPARE(qobject_cast<QLineEdit*>(user.window().focusWidget())->text(),
                 "channels 4; kernel 3; bias false");
        user.enter_text("channels=6; kernel 5; frozen true");
        QCOMPARE(user.label_into("out"), "6×4");
        QCOMPARE(user.block("c").card().badge, "frozen");
        QVERIFY(!user.document().list().find("c")->properties.contains("bias"));

        user.press_keys(QKeySequence(Qt::Key_Return));
        user.enter_text("chanels 7");
        VERIFY_CONTAINS(user.shown<QLabel>("notice").text(), "channels");
        QCOMPARE(user.label_into("out"), "6×4");
    }

    void search_knows_the_names_of_other_tools_and_the_stages_keep_their_shape() {
        Driver user({network({4, 8, 8}, "{'id': 'a', 'type': 'dropout'}")});
        user.click("a");
        for (const auto& [query, type] : {std::pair{"Conv2d", "conv"},
                                          {"bn", "batch_norm"},
                                          {"relu", "activation"},
                                          {"LeakyReLU", "activation"},
                                          {"MaxPooling2D", "max_pool"},
                                          {"linear", "dense"}}) {
            user.add(query);
            QCOMPARE(user.document().selected_node()->type, type);
            user.document().undo_stack().undo();
            user.click("a");
        }
        for (const char* stage : {"residual stage", "u-net"}) {
            user.add(stage);
            QCOMPARE(user.label_into("out"), "4×8×8");
        }
        QTest::keyClick(&user.canvas(), Qt::Key_Tab);
        QTest::keyClicks(QApplication::activePopupWidget()->focusWidget(), "quux");
        QVERIFY(QApplication::activePopupWidget()->findChild<QLabel*>("no_match")->isVisible());
    }

    void a_network_with_no_activation_is_marked_and_mended() {
        Driver user({network({4},
                             "{'id': 'a', 'type': 'dense', 'features': 8}, {'id': 'b', 'type': "
                             "'dense', 'features': 2}")});
        VERIFY_CONTAINS(user.block("a").card().callout, "no block has an activation");
        user.click(user.block("a").fix_rect(0).center());
        QVERIFY(user.window().analyzer().problems().empty());
    }

    void a_mistakes_bubble_covers_no_block() {
        Driver user({workload("small-cnn")});
        int bubbles = 0;
        for (const std::string& id : ids_of(user.document().list())) {
            user.document().edit_list(
                "Break", [&](Graph& graph) { graph.find(id)->properties["wrong"] = 1; });
            const QRectF bubble = user.block(id).callout_rect();
            bubbles += bubble.isNull() ? 0 : 1;
            for (const auto& [other, item] : user.canvas().graph().blocks()) {
                QVERIFY(!item->body().intersects(bubble));
            }
            user.document().undo_stack().undo();
        }
        QVERIFY(bubbles > 4);
    }
};

TIDEMARK_SUITE(inspector, TestInspector)
#include "test_inspector.moc"
