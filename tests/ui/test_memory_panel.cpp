#include <qcustomplot.h>

#include "engine/model/model_file.h"
#include "tests/support/checks.h"
#include "tests/support/models.h"
#include "tests/support/program.h"
#include "tests/support/suite.h"
#include "tests/support/weights.h"
#include "tests/ui/driver.h"
#include "ui/charts/live_chart.h"
#include "ui/document/selection_commands.h"
#include "ui/memory/memory_panel.h"
#include "ui/memory/timeline_chart.h"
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

QPoint pixel_of(ui::Chart& chart, QPointF point) {
    auto* plot = chart.findChild<QCustomPlot*>();
    plot->replot();
    return QPointF(plot->xAxis->coordToPixel(point.x()), plot->yAxis->coordToPixel(point.y()))
        .toPoint();
}

void click_at(ui::Chart& chart, QPointF point) {
    QTest::mouseClick(chart.findChild<QCustomPlot*>(), Qt::LeftButton, {}, pixel_of(chart, point));
}

ui::TimelineChart& stack_of(Driver& user) {
    return *user.window().findChild<ui::TimelineChart*>();
}

/// A residual classifier that is deep enough for budgets to matter, or a reversible one.
OpenedModel deep_stripes(const Scratch& scratch, const std::string& body) {
    scratch.write("data.npz", stripes_npz(300));
    return open_model(scratch.write(
        "m.json",
        model_text(
            "{'id': 'x', 'type': 'input'}, {'id': 'stem', 'type': 'conv', 'channels': 16, "
            "'kernel': 1}, {'id': 'body', 'repeat': 12, " +
                body +
                R"(: [{'id': 'conv', 'type': 'conv', 'channels': 'in', 'kernel': 3, 'padding': 1, 'activation': 'tanh'}]},
        {'id': 'pool', 'type': 'global_avg_pool'}, {'id': 'logits', 'type': 'dense', 'features': 'auto'},
        {'id': 'out', 'type': 'output', 'loss': 'cross_entropy'})",
            "'data': {'path': 'data.npz'}, 'training': {'batch': 128, 'epochs': 100000000}")));
}

const ui::LiveChart& peaks_of(Driver& user) {
    return *user.window().findChild<ui::LiveChart*>("Peak memory");
}

/// In the latest step; 0 before the first.
Bytes measured_peak(Driver& user) {
    const std::vector<QPointF>& points = peaks_of(user).curve("measured")->points();
    return points.empty() ? 0 : std::llround(points.back().y() * mebibyte);
}

Bytes predicted_peak(Driver& user) {
    return user.settle() ? user.window().analyzer().forecast()->peak_bytes : 0;
}

}  // namespace

class TestMemoryPanel : public QObject {
    Q_OBJECT

private slots:
    void a_limit_typed_in_the_toolbar_is_met_and_drawn_above_what_is_not_tensors() {
        Driver user(residual());
        user.enter(ui::Workspace::train);
        QVERIFY(predicted_peak(user) > 10 * mebibyte);
        const auto forecast = [&] { return user.window().analyzer().forecast(); };
        QVERIFY(!forecast()->costs.at("stage.conv").recomputed);
        // The window itself grows while it first draws, and is then measured anew.
        Bytes limit = 0;
        for (Bytes loaded = 0; loaded != forecast()->process.loaded;) {
            loaded = forecast()->process.loaded;
            limit = forecast()->process.beside_tensors() + 10 * mebibyte;
            user.type_into("toolbar_limit", QString("%1 B").arg(limit));
            QVERIFY(user.settle());
        }
        QVERIFY(predicted_peak(user) <= 10 * mebibyte);
        QVERIFY(forecast()->process.total() <= limit);
        QVERIFY(forecast()->process.loaded > resident_memory());
        VERIFY_CONTAINS(user.block("stage").card().badge, "↻");
        QCOMPARE(stack_of(user).limit_height(),
                 ui::mebibytes(limit - forecast()->process.beside_tensors()));
        VERIFY_CONTAINS(stack_of(user).limit_text(), "limit " + format_bytes(limit));

        user.type_into("toolbar_limit", "plenty");
        VERIFY_CONTAINS(user.shown<QLabel>("notice").text(), "A limit is a size");
        QCOMPARE(memory_limit(user.document().model()), limit);
    }

    void the_map_and_the_canvas_share_their_selection() {
        Driver user(residual());
        user.enter(ui::Workspace::train);
        const Bytes peak = predicted_peak(user);
        auto& map = user.shown<ui::BoxChart>("Buffer reuse");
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
        click_at(map, {map.times().time_of(largest.area.center().x()), largest.area.center().y()});
        QCOMPARE(path_prefix(user.document().scope()), "stage.");
        QCOMPARE(user.document().selection(), ui::Selection{"sum"});

        user.document().enter({});
        const auto moment =
            static_cast<double>(user.window().analyzer().forecast()->timeline->peak_moment);
        click_at(stack_of(user), {map.times().time_of(moment + 0.5), 1});
        // The pool's gradient is on its way back through the stage.
        QCOMPARE(user.document().selection(), (ui::Selection{"pool", "stage", "stem"}));
    }

    void one_cursor_runs_through_both_charts_and_fills_the_cards() {
        Driver user(residual());
        user.enter(ui::Workspace::train);
        QVERIFY(user.settle());
        auto& map = user.shown<ui::BoxChart>("Buffer reuse");
        QVERIFY(user.block("stage").fill() > 0.8);
        QTest::mouseMove(map.findChild<QCustomPlot*>(), pixel_of(map, {5, 1}));
        const double early = user.block("stage").fill();
        QVERIFY(early > 0 && early < 0.4);
        QCOMPARE(user.block("pool").fill(), 0);
        QCOMPARE(stack_of(user).cursor_instruction(), map.cursor_instruction());
        QVERIFY(std::abs(map.times().time_of(map.cursor_instruction()) - 5) < 0.2);

        user.press_keys(QKeySequence("Alt+6"));
        user.press_keys(QKeySequence(Qt::Key_PageDown));
        QVERIFY(user.block("stage").fill() > early);
        user.press_keys(QKeySequence(Qt::Key_Return));
        QVERIFY(user.document().selection().contains("stage"));
        user.enter(ui::Workspace::build);
        QCOMPARE(user.block("stage").fill(), 0);
    }

    void dragging_the_limit_replans_the_run_and_changes_only_rounding() {
        const Scratch scratch;
        Driver user(deep_stripes(scratch, "'type': 'group', 'nodes'"));
        user.press_button("train");
        const auto& plans = user.window().findChild<ui::MemoryPanel*>()->trade_offs();
        ui::TimelineChart& stack = stack_of(user);
        QTRY_VERIFY_WITH_TIMEOUT(stack.caption().contains(" ms, ") && plans.size() > 3, 60'000);
        const Bytes wanted = plans[3].peak_bytes;
        const Bytes first = measured_peak(user);
        const Bytes beside = plans.front().peak_bytes - first;

        auto* plot = stack.findChild<QCustomPlot*>();
        const double x = stack.times().end() / 2;
        const QPoint to =
            pixel_of(stack, {x, ui::mebibytes((wanted + plans[2].peak_bytes) / 2 - beside)});
        QTest::mousePress(plot, Qt::LeftButton, {}, pixel_of(stack, {x, stack.limit_height()}));
        QTest::mouseMove(plot, to);
        VERIFY_CONTAINS(stack.limit_text(), "peak " + format_bytes(wanted));
        VERIFY_CONTAINS(stack.limit_text(), "× the step time, about");
        QVERIFY(!memory_limit(user.document().model()));
        QTest::mouseRelease(plot, Qt::LeftButton, {}, to);
        QTRY_VERIFY_WITH_TIMEOUT(measured_peak(user) < first, 60'000);
        QVERIFY(measured_peak(user) + beside <= wanted);
        QCOMPARE(peaks_of(user).marks().begin()->second, as_text("limit " + format_bytes(wanted)));

        user.type_into("toolbar_limit", "1KiB");
        QTRY_VERIFY_WITH_TIMEOUT(user.shown<QLabel>("notice").text().contains("keeps its plan"),
                                 60'000);
        user.type_into("toolbar_limit", "");
        user.choose("plan_buffers", "fresh");
        QTRY_VERIFY_WITH_TIMEOUT(peaks_of(user).marks().rbegin()->second.contains("fresh"), 60'000);
        user.press_button("stop");
        QVERIFY(user.wait_until_idle());

        const std::string steps = std::to_string(peaks_of(user).curve("measured")->count());
        json_of({"train", scratch / "m.json", "--steps", steps, "--out", scratch / "plain"});
        json_of({"train", scratch / "m.json", "--steps", "0", "--out", scratch / "start"});
        QVERIFY(update_error(load_safetensors(user.document().weights()),
                             load_safetensors(scratch / "plain/weights.safetensors"),
                             load_safetensors(scratch / "start/weights.safetensors")) < 1e-2);
        QVERIFY(open_model(user.document().run()).model.memory.at("buffers") == "fresh");
    }

    void a_runs_step_goes_once_the_document_differs_from_it() {
        const Scratch scratch;
        Driver user(deep_stripes(scratch, "'type': 'group', 'nodes'"));
        user.press_button("train");
        QTRY_VERIFY_WITH_TIMEOUT(stack_of(user).caption().contains(" ms, "), 60'000);
        user.press_button("pause");
        user.type_into("toolbar_limit", "64KiB");
        VERIFY_CONTAINS(stack_of(user).limit_text(), "64.0 KiB");
        user.press_button("stop");
        QVERIFY(user.wait_until_idle());
        QTRY_VERIFY_WITH_TIMEOUT(user.shown<QLabel>("verdict").text().contains("east peak"),
                                 60'000);
        VERIFY_CONTAINS(stack_of(user).caption(), "predicted");
    }

    void a_resumed_run_keeps_its_marks_and_takes_the_documents_settings() {
        const Scratch scratch;
        Driver user(deep_stripes(scratch, "'type': 'reversible', 'f'"));
        user.press_button("train");
        QTRY_VERIFY_WITH_TIMEOUT(measured_peak(user) > 0, 60'000);
        const Bytes first = measured_peak(user);
        user.document().select({"body"});
        ui::commands::rename(user.document(), "renamed");
        user.choose("plan_implementation", "store");
        QTRY_VERIFY_WITH_TIMEOUT(measured_peak(user) > 2 * first, 60'000);
        user.press_button("stop");
        QVERIFY(user.wait_until_idle());
        const std::int64_t steps = peaks_of(user).curve("measured")->count();
        const std::size_t marks = peaks_of(user).marks().size();

        user.choose("plan_implementation", "gomez");
        user.enter(ui::Workspace::runs);
        QTest::mouseClick(&user.shown<QPushButton>("Resume"), Qt::LeftButton);
        QTRY_VERIFY_WITH_TIMEOUT(peaks_of(user).curve("measured")->count() > steps + 1, 60'000);
        QCOMPARE(measured_peak(user), first);
        QCOMPARE(peaks_of(user).marks().size(), marks + 1);
        QCOMPARE(peaks_of(user).curve("predicted")->points(),
                 peaks_of(user).curve("measured")->points());
    }

    void a_reversible_block_keeps_memory_level_until_it_is_told_to_store() {
        const Scratch scratch;
        Driver user(deep_stripes(scratch, "'type': 'reversible', 'f'"));
        user.press_button("train");
        QTRY_VERIFY_WITH_TIMEOUT(measured_peak(user) > 0 && !stack_of(user).stored_curve().empty(),
                                 60'000);
        const Bytes reversed = measured_peak(user);
        QVERIFY(std::ranges::max(stack_of(user).stored_curve(), {}, &QPointF::y).y() >
                2 * ui::mebibytes(reversed));
        user.choose("plan_implementation", "store");
        QTRY_VERIFY_WITH_TIMEOUT(measured_peak(user) > 2 * reversed, 60'000);
        QCOMPARE(peaks_of(user).marks().rbegin()->second, "body: store");
        QCOMPARE(peaks_of(user).curve("predicted")->points(),
                 peaks_of(user).curve("measured")->points());
    }

    void a_point_of_the_trade_off_becomes_the_budget() {
        Driver user(residual());
        user.enter(ui::Workspace::train);
        user.open_panel("Trade-offs");
        auto& chart = user.shown<ui::TradeOffChart>("Trade-off");
        QTRY_VERIFY_WITH_TIMEOUT(chart.points().size() > 2, 60'000);
        const TradeOff point = chart.points().at(2);
        click_at(chart, {ui::mebibytes(point.peak_bytes), point.relative_time});
        QCOMPARE(memory_budget(user.document().model()), point.peak_bytes);
        QCOMPARE(predicted_peak(user), point.peak_bytes);
    }

    void an_offer_fits_the_budget_and_can_be_undone() {
        Driver user(residual());
        user.enter(ui::Workspace::train);
        user.document().edit("Set budget", [](Model& model) { model.memory["budget"] = "2MiB"; });
        QVERIFY(predicted_peak(user) > 2 * mebibyte);
        QTRY_VERIFY_WITH_TIMEOUT(user.shown<QLabel>("verdict").text().contains("These fit"),
                                 60'000);
        QApplication::processEvents();
        auto& offer = user.shown<QPushButton>("offer");
        VERIFY_CONTAINS(offer.toolTip(), "changes the numerics");
        QTest::mouseClick(&offer, Qt::LeftButton);
        QVERIFY(predicted_peak(user) <= 2 * mebibyte);
        QVERIFY(user.document().model().training != residual().model.training);
        user.trigger("Undo Fit the memory");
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
