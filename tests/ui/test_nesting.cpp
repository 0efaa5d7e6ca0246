#include <QClipboard>
#include <QLabel>
#include <QListWidget>
#include <QPushButton>
#include <QTest>

#include "engine/model/model_file.h"
#include "engine/support/random.h"
#include "tests/support/checks.h"
#include "tests/support/models.h"
#include "tests/support/suite.h"
#include "tests/ui/driver.h"
#include "ui/canvas/breadcrumbs.h"
#include "ui/document/folders.h"
#include "ui/document/selection_commands.h"
#include "ui/palette/library.h"

using namespace tidemark;
using namespace tidemark::testing;

namespace {

using Names = std::vector<std::string>;

void click_fix(Driver& user, const std::string& id) {
    user.click(user.block(id).fix_rect(0).center());
}

void random_edit(Driver& user, Random& random) {
    namespace commands = ui::commands;
    ui::Document& document = user.document();
    const std::vector<Node> nodes = document.list().nodes;
    const auto any = [&](const auto& items) { return items[random.below(std::ssize(items))]; };
    const Lowering& lowering = user.window().analyzer().lowering();
    ui::Selection ids;
    for (std::int64_t place = random.below(std::ssize(nodes) + 1), left = 1 + random.below(3);
         place < std::ssize(nodes) && left > 0; --left) {
        ids.insert(nodes[place++].id);
    }
    document.select(ids);
    const auto add = [&] { user.canvas().append_block(any(presets())); };
    if (ids.empty()) {
        add();
        return;
    }
    const Node first = *document.list().find(*ids.begin());
    const std::vector<std::function<void()>> edits{
        add,
        [&] { commands::remove(document); },
        [&] { commands::duplicate(document); },
        [&] { commands::paste(document, commands::copy(document), {0, 0}); },
        [&] { commands::rename(document, QString("n%1").arg(random.below(20))); },
        [&] { commands::toggle_bypass(document); },
        [&] { commands::nudge(document, {20, -20}); },
        [&] { commands::chain(document); },
        [&] { commands::disconnect_inputs(document); },
        [&] { commands::group(document, lowering); },
        [&] { commands::ungroup(document, lowering); },
        [&] { commands::wrap(document, lowering); },
        [&] { commands::set_repeat(document, lowering, "2"); },
        [&] {
            commands::rewire(document, {}, any(nodes).id, first.type == "input" ? "" : first.id);
        },
        [&] {
            commands::edit_each(document, "",
                                [&](Node& node) { node.properties["channels"] = random.below(9); });
        },
        [&] { user.trigger("Apply Fix"); },
        [&] { user.trigger("Tidy Layout"); },
        [&] { document.enter({}); },
        [&] {
            QTest::keyClick(&user.canvas(), Qt::Key_Return,
                            any(std::array{Qt::NoModifier, Qt::ShiftModifier}));
        },
    };
    (format_model(document.model()).size() > 8'000 ? any(std::array{edits[1], edits[17]})
                                                   : any(edits))();
}

}  // namespace

class TestNesting : public QObject {
    Q_OBJECT

private slots:
    void a_selection_is_grouped_repeated_and_ungrouped() {
        Driver user({three_blocks()});
        user.select({"b", "c"});
        user.press_keys(QKeySequence("Ctrl+G"));
        QCOMPARE(user.sources("group"), Names{"a"});
        QCOMPARE(user.sources("out"), Names{"group"});
        user.press_keys(QKeySequence("Ctrl+R"));
        user.enter_text("3");
        QCOMPARE(user.block("group").card().badge, "×3");
        const std::int64_t parameters = user.window().analyzer().lowering().parameters;

        user.press_keys(QKeySequence("Ctrl+Shift+G"));
        QCOMPARE(user.document().selection().size(), 6);
        QCOMPARE(user.sources("b2"), Names{"c"});
        QCOMPARE(user.sources("out"), Names{"c3"});
        QCOMPARE(user.window().analyzer().lowering().parameters, parameters);
        QVERIFY(!user.has_overlaps());
    }

    void a_size_of_in_keeps_its_worth_from_list_to_list() {
        Driver user({three_blocks()});
        user.click("c");
        user.type_into("channels", "in*2");
        QCOMPARE(user.label_into("out"), "8×8×8");
        user.click("c");
        user.press_keys(QKeySequence("Ctrl+G"));
        QCOMPARE(user.label_into("out"), "8×8×8");
    }

    void without_shapes_a_size_of_in_is_not_moved() {
        Driver user({network({4},
                             "{'id': 'bad', 'type': 'max_pool', 'kernel': 2}, {'id': 'd', 'type': "
                             "'dense', 'features': 'in'}")});
        user.document().select({"d"});
        user.press_keys(QKeySequence("Ctrl+G"));
        VERIFY_CONTAINS(user.shown<QLabel>("notice").text(), "not known yet");
    }

    void a_group_is_wrapped_with_its_sizes() {
        Driver user({three_blocks()});
        user.select({"b", "c"});
        user.press_keys(QKeySequence("Ctrl+G"));
        user.press_keys(QKeySequence("Ctrl+Shift+R"));
        QCOMPARE(user.label_into("out"), "6×8×8");
    }

    void a_selection_with_two_ways_out_is_not_grouped() {
        Driver user({three_blocks()});
        user.select({"a", "c"});
        user.press_keys(QKeySequence("Ctrl+G"));
        VERIFY_CONTAINS(user.shown<QLabel>("notice").text(), "one input");
        QVERIFY(user.document().undo_stack().isClean());
    }

    void a_wrapped_selection_is_f_and_both_branches_are_entered() {
        Driver user({three_blocks()});
        user.select({"b", "c"});
        user.press_keys(QKeySequence("Ctrl+Shift+R"));
        QVERIFY(user.window().analyzer().problems().empty());
        user.double_click(user.block("reversible").branch_rect(1).center());
        QCOMPARE(path_prefix(user.document().scope()), "reversible.g.");
        QCOMPARE(user.label_into("c"), "3×8×8");

        auto* crumbs = user.window().findChild<ui::Breadcrumbs*>();
        QTest::mouseClick(crumbs, Qt::LeftButton, {}, {20, crumbs->height() / 2});
        QVERIFY(user.document().scope().empty());
        user.double_click(user.block("reversible").branch_rect(0).center());
        QCOMPARE(path_prefix(user.document().scope()), "reversible.f.");
    }

    void a_saved_group_serves_another_model() {
        Driver user({three_blocks()});
        user.select({"b", "c"});
        user.press_keys(QKeySequence("Ctrl+G"));
        user.press_keys(QKeySequence(Qt::Key_F2));
        user.enter_text("my-unit");
        user.trigger("Save to the Palette");
        QVERIFY(std::ranges::any_of(ui::Library().entries(), &ui::Library::is_saved));
        user.document().reset({three_blocks()});
        user.click("c");
        user.add("my-unit");
        QCOMPARE(user.block("my-unit").card().settings, "2 blocks");
        QCOMPARE(user.label_into("out"), "6×8×8");
    }

    void a_group_that_version_1_saved_is_in_the_palette() {
        const Driver user({three_blocks()});
        std::filesystem::copy(project_file("tests/releases/version-1/groups"),
                              ui::user_folder() / "groups");
        const ui::Library library;
        const auto saved = std::ranges::find_if(library.entries(), &ui::Library::is_saved);
        QVERIFY(saved != library.entries().end());
        QCOMPARE(saved->title, "stage");
        QCOMPARE(saved->node.lists.at("nodes").find("sum")->sources,
                 (std::vector<std::string>{"in", "mix"}));
    }

    void a_common_mistake_is_mended_by_one_click_data() {
        QTest::addColumn<QString>("nodes");
        QTest::addColumn<QString>("result");
        const QString wide = "{'id': 'wide', 'type': 'conv', 'channels': 8, 'kernel': 3";
        const QString sum = "}, {'id': 'bad', 'type': 'add', 'from': ['x', 'wide']}";
        const QString stem = "{'id': 'stem', 'type': 'conv', 'channels': 4, 'kernel': 1}, ";
        const QString reversible = "{'id': 'bad', 'type': 'reversible', 'f': [";
        const QString norm = "{'id': 'bn', 'type': 'batch_norm'}]}";
        QTest::newRow("no flatten") << "{'id': 'bad', 'type': 'dense', 'features': 5}" << "5";
        QTest::newRow("odd input") << reversible + norm << "16×8×8";
        QTest::newRow("odd convolution")
            << QString(stem).replace("4", "5") + reversible + norm << "6×8×8";
        QTest::newRow("unequal channels") << wide + ", 'padding': 1" + sum << "8×8×8";
        QTest::newRow("strided branch") << wide + ", 'padding': 1, 'stride': 2" + sum << "8×4×4";
        QTest::newRow("unpadded branch") << QString(wide).replace("8", "3") + sum << "3×8×8";
        QTest::newRow("unpadded and wider") << wide + sum << "8×8×8";
        QTest::newRow("a skip of an odd size")
            << "{'id': 'down', 'type': 'max_pool', 'kernel': 3}, {'id': 'up', 'type': 'upsample', "
               "'scale': 3}, {'id': 'bad', 'type': 'concat', 'from': ['x', 'up']}"
            << "6×8×8";
        QTest::newRow("F changes shape") << stem + reversible + wide + "}]}" << "4×8×8";
        QTest::newRow("affine F is too narrow")
            << stem + QString(reversible).replace("'f'", "'coupling': 'affine', 'f'") + norm
            << "4×8×8";
    }

    void a_common_mistake_is_mended_by_one_click() {
        QFETCH(const QString, nodes);
        QFETCH(const QString, result);
        Driver user({network({3, 8, 8}, nodes.toStdString())});
        QVERIFY(!user.block("bad").card().fixes.isEmpty());
        click_fix(user, "bad");
        for (const Diagnostic& left : user.window().analyzer().problems()) {
            VERIFY_CONTAINS(left.message, "no block has an activation");
        }
        QCOMPARE(user.label_into("out"), result);
        QVERIFY(!user.has_overlaps());
        QCOMPARE(user.document().undo_stack().count(), 1);
    }

    void the_problems_list_has_the_fixes_too() {
        Driver user({network({3, 8, 8},
                             "{'id': 'g', 'type': 'group', 'nodes': [{'id': 'bad', 'type': "
                             "'dense', 'features': 5}]}")});
        user.open_panel("Problems");
        QTest::mouseClick(user.shown<QListWidget>("problems").findChildren<QPushButton*>().at(1),
                          Qt::LeftButton);
        QVERIFY(user.document().list().find("g")->lists.at("nodes").find("pool") != nullptr);
        QCOMPARE(user.label_into("out"), "5");
    }

    void a_thousand_random_edits_undo_to_the_same_file() {
        Driver user({workload("small-cnn")});
        QUndoStack& stack = user.document().undo_stack();
        Random random(7, "edits");
        std::vector files{format_model(user.document().model())};
        for (int attempt = 0; stack.count() < 1000; ++attempt) {
            QVERIFY(attempt < 5000);
            random_edit(user, random);
            if (stack.count() == std::ssize(files)) {
                files.push_back(format_model(user.document().model()));
                QVERIFY(parse_model(files.back()) == user.document().model());
            }
            QCOMPARE(std::ssize(files), stack.count() + 1);
        }
        while (stack.canUndo()) {
            stack.undo();
            QCOMPARE(format_model(user.document().model()), files.at(stack.index()));
        }
        stack.setIndex(stack.count());
        QCOMPARE(format_model(user.document().model()), files.back());
    }
};

TIDEMARK_SUITE(nesting, TestNesting)
#include "test_nesting.moc"
