#include <QDockWidget>

#include <qcustomplot.h>

#include "engine/model/model_file.h"
#include "tests/support/checks.h"
#include "tests/support/models.h"
#include "tests/support/suite.h"
#include "tests/ui/driver.h"
#include "ui/memory/box_chart.h"
#include "ui/memory/trade_off_chart.h"
#include "ui/theme/text.h"

using namespace tidemark;
using namespace tidemark::testing;

namespace {

OpenedModel residual() {
    return {network({8, 32, 32}, R"({'id': 'stem', 'type': 'conv', 'channels': 8, 'kernel': 1},
        {'id': 'stage', 'type': 'group', 'repeat': 12, 'nodes': [
            {'id': 'bn', 'type': 'batch_norm', 'activation': 'relu'},
            {'id': 'conv', 'type': 'conv', 'channels': 8, 'kernel': 3, 'padding': 1},
            {'id': 'sum', 'type': 'add', 'from': ['in', 'conv']}]},
        {'id': 'pool', 'type': 'global_avg_pool'})")};
}

void click_at(ui::Chart& chart, QPointF point) {
    auto* plot = chart.findChild<QCustomPlot*>();
    plot->replot();
    QTest::mouseClick(
        plot, Qt::LeftButton, {},
        QPointF(plot->xAxis->coordToPixel(point.x()), plot->yAxis->coordToPixel(point.y()))
            .toPoint());
}

Bytes predicted_peak(Driver& user) {
    return user.settle() ? user.window().analyzer().forecast()->peak_bytes : 0;
}

}  // namespace

class TestMemoryPanel : public QObject {
    Q_OBJECT

private slots:
    void a_budget_typed_in_the_toolbar_is_met_and_drawn() {
        Driver user(residual());
        user.open_panel("Memory");
        QVERIFY(predicted_peak(user) > 10 * mebibyte);
        QVERIFY(!user.window().analyzer().forecast()->costs.at("stage.conv").recomputed);
        user.type_into("toolbar_budget", "10");
        QVERIFY(predicted_peak(user) <= 10 * mebibyte);
        QVERIFY(user.window().analyzer().forecast()->costs.at("stage.conv").recomputed);
        VERIFY_CONTAINS(user.block("stage").card().badge, "↻");
        const auto& boxes = user.shown<ui::BoxChart>("Timeline").boxes();
        QCOMPARE(boxes.back().label, "budget");
        QCOMPARE(boxes.back().area.top(), 10);

        user.type_into("toolbar_budget", "plenty");
        VERIFY_CONTAINS(user.shown<QLabel>("notice").text(), "A budget is a size");
        QCOMPARE(memory_budget(user.document().model()), 10 * mebibyte);
    }

    void the_map_and_the_canvas_share_their_selection() {
        Driver user(residual());
        user.open_panel("Memory");
        const Bytes peak = predicted_peak(user);
        auto& map = user.shown<ui::BoxChart>("Arena map");
        const auto top =
            std::ranges::max(map.boxes(), {}, [](const ui::Box& box) { return box.area.bottom(); });
        QCOMPARE(top.area.bottom(), ui::mebibytes(peak));

        user.click("stem");
        for (const ui::Box& box : map.boxes()) {
            QCOMPARE(map.is_faded(box), box.block != "stem");
        }
        const auto largest = std::ranges::max(map.boxes(), {}, [](const ui::Box& box) {
            return box.block == "stage.sum" ? box.area.width() * box.area.height() : 0;
        });
        click_at(map, largest.area.center());
        QCOMPARE(path_prefix(user.document().scope()), "stage.");
        QCOMPARE(user.document().selection(), ui::Selection{"sum"});

        user.document().enter({});
        click_at(
            user.shown<ui::BoxChart>("Timeline"),
            {static_cast<double>(user.window().analyzer().forecast()->timeline->peak_moment), 1});
        // The pool's gradient is on its way back through the stage.
        QCOMPARE(user.document().selection(), (ui::Selection{"pool", "stage", "stem"}));
    }

    void the_panels_can_be_made_taller() {
        Driver user(residual());
        user.open_panel("Memory");
        auto* dock = user.window().findChild<QDockWidget*>("Memory");
        user.window().resizeDocks({dock}, {400}, Qt::Vertical);
        QTRY_VERIFY(user.shown<ui::BoxChart>("Timeline").height() > 300);
    }

    void a_point_of_the_trade_off_becomes_the_budget() {
        Driver user(residual());
        user.open_panel("Memory");
        auto& chart = user.shown<ui::TradeOffChart>("Trade-off");
        QTRY_VERIFY_WITH_TIMEOUT(chart.points().size() > 2, 60'000);
        const TradeOff point = chart.points().at(2);
        click_at(chart, {ui::mebibytes(point.peak_bytes), point.relative_time});
        QCOMPARE(memory_budget(user.document().model()), point.peak_bytes);
        QCOMPARE(predicted_peak(user), point.peak_bytes);
    }

    void an_offer_fits_the_budget_and_can_be_undone() {
        Driver user(residual());
        user.open_panel("Memory");
        user.type_into("toolbar_budget", "2MiB");
        QVERIFY(predicted_peak(user) > 2 * mebibyte);
        QTRY_VERIFY_WITH_TIMEOUT(user.shown<QLabel>("verdict").text().contains("These fit"),
                                 60'000);
        QApplication::processEvents();
        auto& offer = user.shown<QPushButton>("offer");
        VERIFY_CONTAINS(offer.text(), "changes the numerics");
        QTest::mouseClick(&offer, Qt::LeftButton);
        QVERIFY(predicted_peak(user) <= 2 * mebibyte);
        QVERIFY(user.document().model().training.contains("micro_batch"));
        user.trigger("Undo Fit the budget");
        QVERIFY(predicted_peak(user) > 2 * mebibyte);
    }

    void the_table_sorts_by_number_and_gets_times_from_a_run() {
        const Scratch scratch;
        scratch.write("data.npz", stripes_npz(90));
        Driver user(open_model(scratch.write(
            "m.json", stripes_model("'data': {'path': 'data.npz'}, 'training': {'epochs': 1}"))));
        user.press_button("train");
        QTRY_VERIFY_WITH_TIMEOUT(!user.document().weights().empty(), 60'000);
        user.open_panel("Costs");
        auto& table = user.shown<QTreeWidget>("costs");
        table.sortByColumn(4, Qt::DescendingOrder);
        QCOMPARE(table.topLevelItem(0)->text(1), "logits");
        QCOMPARE(table.topLevelItem(1)->text(4), "40");  // as text, "8" would come first
        VERIFY_CONTAINS(table.topLevelItem(1)->text(7), " ms");
    }
};

TIDEMARK_SUITE(memory_panel, TestMemoryPanel)
#include "test_memory_panel.moc"
