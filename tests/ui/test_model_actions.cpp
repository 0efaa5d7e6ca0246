#include <QComboBox>
#include <QDialog>
#include <QPushButton>

#include "engine/model/model_file.h"
#include "tests/support/checks.h"
#include "tests/support/models.h"
#include "tests/support/suite.h"
#include "tests/ui/driver.h"

using namespace tidemark;
using namespace tidemark::testing;

namespace {

OpenedModel nested() {
    return {network({4, 6, 6}, R"({'id': 'bn', 'type': 'batch_norm', 'buffers': 'fresh'},
        {'id': 'body', 'type': 'reversible', 'repeat': 3, 'f': [
            {'id': 'bn', 'type': 'batch_norm'},
            {'id': 'conv', 'type': 'conv', 'channels': 'in', 'kernel': 3, 'padding': 'same'}]})")};
}

void answer(Driver& user, const QString& type, const QString& replacement = {}) {
    user.on_dialog([=](QWidget& dialog) {
        for (auto* box : dialog.findChildren<QComboBox*>()) {
            box->setCurrentIndex(box->findData(box->objectName() == "type" ? type : replacement));
        }
        QTest::keyClick(&dialog, Qt::Key_Return);
    });
}

QString text_of(Driver& user) {
    return as_text(format_model(user.document().model()));
}

}  // namespace

class TestModelActions : public QObject {
    Q_OBJECT

private slots:
    void replacing_and_deleting_reach_nested_lists_in_one_undo_step() {
        Driver user(nested());
        const QString before = text_of(user);
        answer(user, "batch_norm", "group_norm");
        user.trigger("Replace Blocks…");
        QCOMPARE(text_of(user).count("group_norm"), 2);
        answer(user, "group_norm");
        user.trigger("Delete Blocks…");
        QVERIFY(!text_of(user).contains("_norm"));
        QCOMPARE(user.label_into("body"), "4×6×6");
        user.press_keys(QKeySequence::Undo);
        user.press_keys(QKeySequence::Undo);
        QCOMPARE(text_of(user), before);
    }

    void deleting_the_block_that_is_open_leaves_it() {
        Driver user(nested());
        user.double_click("body");
        answer(user, "reversible");
        user.trigger("Delete Blocks…");
        QVERIFY(user.document().scope().empty());
        user.press_keys(QKeySequence::Undo);
        QCOMPARE(user.label_into("conv"), "2×6×6");
    }

    void freeze_writes_in_the_lazy_values() {
        Driver user(nested());
        user.trigger("Freeze Lazy Values");
        VERIFY_CONTAINS(text_of(user), R"("channels": 2)");
        QVERIFY(!text_of(user).contains("same"));
        QCOMPARE(user.document().undo_stack().count(), 1);
    }

    void cache_all_marks_the_cards_and_raises_the_prediction() {
        Driver user(nested());
        QVERIFY(user.settle());
        const Bytes before = user.window().analyzer().forecast()->peak_bytes;
        QCOMPARE(user.block("bn").card().badge, "fresh");
        user.trigger("Cache All");
        QVERIFY(user.settle());
        QCOMPARE(user.block("bn").card().badge, "cached");
        QCOMPARE(user.block("body").card().badge, "cached ⇄ ×3");
        QVERIFY(user.window().analyzer().forecast()->peak_bytes > before);
    }

    void g_starts_as_a_copy_of_f_and_is_edited_alone() {
        Driver user(nested());
        user.click("body");
        QTest::mouseClick(&user.shown<QPushButton>("edit_g"), Qt::LeftButton);
        user.click("conv");
        user.type_into("kernel", "5");
        const auto& lists = user.document().model().graph.find("body")->lists;
        QVERIFY(lists.at("g").find("conv")->properties.at("kernel") == 5);
        QVERIFY(lists.at("f").find("conv")->properties.at("kernel") == 3);
    }

    void ready_made_groups_come_from_the_palette() {
        Driver user(nested());
        user.drag_from_palette("Inverted residual", {90, 60});
        user.wire("body", "inverted");
        user.wire("inverted", "out");
        QCOMPARE(user.label_into("out"), "4×6×6");
        user.double_click("inverted");
        QCOMPARE(user.label_into("dw"), "24×6×6");
    }
};

TIDEMARK_SUITE(model_actions, TestModelActions)
#include "test_model_actions.moc"
