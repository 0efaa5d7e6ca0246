#include "ui/charts/live_chart.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include <qcustomplot.h>

#include "ui/theme/theme.h"

namespace tidemark::ui {

LiveChart::LiveChart(const QString& title, const QString& unit, std::vector<Series> series)
    : Chart(title, tr("step"), unit) {
    connect(&plot(), &QCustomPlot::beforeReplot, this, &LiveChart::outline_curves);
    set_series(std::move(series));
}

void LiveChart::set_series(std::vector<Series> series) {
    series_ = std::move(series);
    restart(steps_);
    plot().clearGraphs();
    for (const Series& curve : series_) {
        plot().addGraph()->setName(curve.name);
        // Of a pair in one colour, the legend needs only the first.
        if (curve.color && curve.style == Series::Style::dashed_with_points) {
            plot().graph()->removeFromLegend();
        }
    }
    apply_theme();
}

void LiveChart::restart(double steps) {
    curves_.assign(series_.size(), {});
    steps_ = steps;
    last_step_ = 0;
    highest_ = 0;
    follow();
}

void LiveChart::add(int series, double step, double value) {
    curves_.at(series).add({step, value});
    last_step_ = std::max(last_step_, step);
    highest_ = std::isfinite(value) ? std::max(highest_, value) : highest_;
}

const Curve* LiveChart::curve(const QString& name) const {
    const auto found = std::ranges::find(series_, name, &Series::name);
    return found == series_.end() ? nullptr : &curves_[found - series_.begin()];
}

void LiveChart::outline_curves() {
    const QCPRange range = plot().xAxis->range();
    for (int index = 0; index < plot().graphCount(); ++index) {
        QVector<QCPGraphData> drawn;
        for (const QPointF point :
             curves_[index].outline(range.lower, range.upper, std::max(plot().width(), 1))) {
            drawn.append({point.x(), point.y()});
        }
        plot().graph(index)->data()->set(drawn, true);
    }
}

void LiveChart::fit_axes() {
    // The axis grows in jumps, so that the curve is not forever sliding.
    const double reach = std::exp2(std::ceil(2 * std::log2(std::max(last_step_, 100.0))) / 2);
    plot().xAxis->setRange(0, std::min(reach, 1.02 * std::max(steps_, last_step_)));
    plot().yAxis->setRange(0, highest_ > 0 ? highest_ * 1.08 : 4);
}

void LiveChart::style_graphs(const Theme& theme) {
    for (int index = 0; index < plot().graphCount(); ++index) {
        using enum Series::Style;
        const auto& [name, style, number] = series_.at(index);
        const QColor color = number ? theme.nth_color(*number) : theme.series.at(index);
        QCPGraph& graph = *plot().graph(index);
        QPen pen(color, style == thin ? 1 : 2, Qt::SolidLine, Qt::FlatCap);
        if (style == dashed || style == dashed_with_points) {
            pen.setDashPattern({3, 3});
        }
        graph.setPen(pen);
        graph.setAntialiased(style ==
                             dashed_with_points);  // the others are long, and slow to smooth
        if (style == dashed_with_points) {
            graph.setLayer("axes");  // above every other curve
            graph.setScatterStyle({QCPScatterStyle::ssCircle, theme.window, color, 8});
        }
    }
}

QString LiveChart::describe(QPointF point) const {
    QStringList lines;
    for (int index = 0; index < plot().graphCount(); ++index) {
        if (const std::optional<QPointF> nearest = curves_[index].at(std::round(point.x()))) {
            lines << tr("%1: %2 at step %3")
                         .arg(series_[index].name, QString::number(nearest->y(), 'g', 5),
                              QString::number(nearest->x(), 'f', 0));
        }
    }
    return lines.join('\n');
}

QByteArray LiveChart::csv() const {
    std::map<double, QStringList> rows;
    QString text = "step";
    for (int index = 0; index < plot().graphCount(); ++index) {
        text += QString(",%1 (%2)").arg(plot().graph(index)->name(), plot().yAxis->label());
        for (const QPointF point : curves_[index].points()) {
            rows[point.x()].resize(plot().graphCount());
            rows[point.x()][index] =
                QString::number(point.y(), 'g', QLocale::FloatingPointShortest);
        }
    }
    for (const auto& [step, cells] : rows) {
        text += "\n" + QString::number(step, 'f', 0) + "," + cells.join(',');
    }
    return (text + "\n").toUtf8();
}

}  // namespace tidemark::ui
