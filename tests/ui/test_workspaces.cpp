#include <QDockWidget>

#include <qcustomplot.h>

#include "tests/support/checks.h"
#include "tests/support/models.h"
#include "tests/support/suite.h"
#include "tests/ui/driver.h"
#include "ui/charts/live_chart.h"
#include "ui/document/selection_commands.h"

using namespace tidemark;
using namespace tidemark::testing;

namespace {

std::set<QString> docks_on_show(const QWidget& window) {
    std::set<QString> names;
    for (const QDockWidget* dock : window.findChildren<QDockWidget*>()) {
        if (dock->isVisible()) {
            names.insert(dock->objectName());
        }
    }
    return names;
}

}  // namespace

class TestWorkspaces : public QObject {
    Q_OBJECT

private slots:
    void each_has_a_key_and_fits_a_small_screen() {
        const Scratch scratch;
        Driver user(stripes(scratch, "'epochs': 2"));
        QVERIFY(user.train_to_the_end());
        user.window().resize(1280, 720);
        int number = 0;
        for (const ui::Workspaces::Layout& layout : user.window().workspaces().all()) {
            user.press_keys(QKeySequence(QString("Alt+%1").arg(++number)));
            QTest::qWait(50);
            QCOMPARE(user.window().size(), QSize(1280, 720));
            QVERIFY2(layout.pages.front()->isVisible(), qPrintable(layout.id));
            QVERIFY2(layout.pages.front()->isAncestorOf(user.window().focusWidget()),
                     qPrintable(layout.id));
            QVERIFY(layout.pages.back()->width() > 700 && layout.pages.back()->height() > 360);
            QVERIFY(user.shown<QWidget>("toolbar_limit").isVisible());
        }
        QCOMPARE(number, 5);
    }

    void each_remembers_its_own_docks() {
        Driver user({three_blocks()});
        const std::set<QString> first = docks_on_show(user.window());
        QCOMPARE(first, (std::set<QString>{"Blocks", "Inspector", "Plan", "Problems"}));
        auto* palette = user.window().findChild<QDockWidget*>("Blocks");
        user.window().addDockWidget(Qt::RightDockWidgetArea, palette);
        user.window().findChild<QDockWidget*>("Plan")->close();
        user.enter(ui::Workspace::runs);
        QVERIFY(docks_on_show(user.window()).empty());
        user.enter(ui::Workspace::build);
        QCOMPARE(user.window().dockWidgetArea(palette), Qt::RightDockWidgetArea);
        QVERIFY(user.window().close());

        ui::MainWindow next({});
        next.show();
        QCOMPARE(docks_on_show(next), (std::set<QString>{"Blocks", "Inspector", "Problems"}));
        next.workspaces().reset();
        QCOMPARE(docks_on_show(next), first);
    }

    void build_keeps_its_zoom() {
        Driver user({three_blocks()});
        user.canvas().zoom_by(2);
        const double zoom = user.canvas().zoom();
        user.enter(ui::Workspace::train);
        QVERIFY(user.canvas().zoom() < zoom);
        user.enter(ui::Workspace::build);
        QCOMPARE(user.canvas().zoom(), zoom);
    }

    void no_key_edits_blocks_that_are_out_of_sight() {
        Driver user({three_blocks()});
        user.click("b");
        user.enter(ui::Workspace::runs);
        for (const char* keys : {"Ctrl+X", "Ctrl+D", "Ctrl+G", "Del"}) {
            user.press_keys(QKeySequence(keys));
        }
        QVERIFY(user.document().undo_stack().isClean());
    }

    void a_click_on_the_legend_hides_a_curve() {
        ui::LiveChart chart("Title", "MiB", {{"low"}, {"high"}});
        chart.add(0, 1, 2);
        chart.add(1, 1, 500);
        chart.resize(400, 300);
        chart.show();
        chart.redraw({});
        auto* plot = chart.findChild<QCustomPlot*>();
        plot->replot();
        QVERIFY(plot->yAxis->range().upper > 500);
        QTest::mouseClick(plot, Qt::LeftButton, {}, plot->legend->item(1)->rect().center());
        QVERIFY(plot->yAxis->range().upper < 3);
    }

    void undo_forgets_its_oldest_steps_and_keeps_the_rest_exact() {
        ui::Document document;
        document.reset({residual_chain(4'000)});
        const auto move = [&](const ui::Selection& ids) {
            document.select(ids);
            ui::commands::nudge(document, {20, 0});
        };
        QUndoStack& history = document.undo_stack();
        for (int step = 0; step < 40; ++step) {
            move({"conv100"});
        }
        QCOMPARE(history.count(), 40);  // each keeps one block

        Model saved;
        for (int step = 0; step < 28; ++step) {
            move(ids_of(document.list()));
            if (step == 20) {
                history.setClean();
                saved = document.model();
            }
        }
        QVERIFY(history.count() < ui::Document::max_undo_blocks / 4'000);
        const Model last = document.model();
        history.setIndex(history.index() - 7);
        QVERIFY(history.isClean() && document.model() == saved);
        history.setIndex(0);
        QVERIFY(!history.isClean());
        history.setIndex(history.count());
        QVERIFY(document.model() == last);
    }
};

TIDEMARK_SUITE(workspaces, TestWorkspaces)
#include "test_workspaces.moc"
