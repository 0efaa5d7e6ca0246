#include "ui/memory/trade_off_chart.h"

#include <qcustomplot.h>

#include "ui/theme/text.h"
#include "ui/theme/theme.h"

namespace tidemark::ui {

TradeOffChart::TradeOffChart() : Chart(tr("Trade-off"), tr("peak, MiB"), tr("step time, ×")) {
    plot().addGraph()->setName(tr("predicted"));
    plot().addGraph()->setName(tr("this plan"));
    plot().xAxis->setTicker(QSharedPointer<QCPAxisTicker>::create());
    plot().xAxis->ticker()->setTickCount(4);
    apply_theme();
}

void TradeOffChart::set_points(std::vector<TradeOff> points, std::optional<TradeOff> current) {
    points_ = std::move(points);
    plot().graph(0)->data()->clear();
    plot().graph(1)->data()->clear();
    for (const TradeOff& point : points_) {
        plot().graph(0)->addData(mebibytes(point.peak_bytes), point.relative_time);
    }
    if (current) {
        plot().graph(1)->addData(mebibytes(current->peak_bytes), current->relative_time);
    }
    follow();
}

void TradeOffChart::fit_axes() {
    plot().xAxis->setRange(0, points_.empty() ? 4 : mebibytes(points_.front().peak_bytes) * 1.06);
    const double rise = std::max(points_.empty() ? 0 : points_.back().relative_time - 1, 0.2);
    plot().yAxis->setRange(1 - 0.08 * rise, 1 + 1.1 * rise);
}

void TradeOffChart::style_graphs(const Theme& theme) {
    plot().graph(0)->setPen(QPen(theme.series[0], 1.5));
    plot().graph(0)->setScatterStyle({QCPScatterStyle::ssDisc, 5});
    plot().graph(1)->setLineStyle(QCPGraph::lsNone);
    plot().graph(1)->setScatterStyle(
        {QCPScatterStyle::ssCircle, QPen(theme.series[1], 2), Qt::NoBrush, 9});
}

QString TradeOffChart::describe(QPointF point) const {
    const TradeOff* near = point_near(point);
    return near == nullptr
               ? QString()
               : tr("%1, at a predicted %2× the step time.\nClick to make it the budget.")
                     .arg(qt(format_bytes(near->peak_bytes)))
                     .arg(near->relative_time, 0, 'f', 2);
}

void TradeOffChart::click(QPointF point) {
    if (const TradeOff* near = point_near(point)) {
        Q_EMIT chosen(near->peak_bytes);
    }
}

QByteArray TradeOffChart::csv() const {
    QString text = "peak (bytes),predicted relative step time\n";
    for (const TradeOff& point : points_) {
        text += QString("%1,%2\n").arg(point.peak_bytes).arg(point.relative_time);
    }
    return text.toUtf8();
}

const TradeOff* TradeOffChart::point_near(QPointF point) const {
    const QCPGraph& graph = *plot().graph(0);
    const TradeOff* nearest = nullptr;
    double reach = 14;
    for (const TradeOff& candidate : points_) {
        const double distance =
            QLineF(graph.coordsToPixels(point.x(), point.y()),
                   graph.coordsToPixels(mebibytes(candidate.peak_bytes), candidate.relative_time))
                .length();
        nearest = distance < reach ? &candidate : nearest;
        reach = std::min(reach, distance);
    }
    return nearest;
}

}  // namespace tidemark::ui
