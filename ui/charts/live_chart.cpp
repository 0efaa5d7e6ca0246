#include "ui/charts/live_chart.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include <qcustomplot.h>

#include "ui/theme/theme.h"

namespace tidemark::ui {

LiveChart::LiveChart(const QString& title, const QString& unit, std::vector<Series> series)
    : Chart(title, tr("step"), unit), series_(std::move(series)) {
    for (const Series& curve : series_) {
        plot().addGraph()->setName(curve.name);
    }
    apply_theme();
}

void LiveChart::restart(double steps) {
    for (int index = 0; index < plot().graphCount(); ++index) {
        plot().graph(index)->data()->clear();
    }
    steps_ = steps;
    last_step_ = 0;
    highest_ = 0;
    follow();
}

void LiveChart::add(int series, double step, double value) {
    plot().graph(series)->addData(step, value);
    last_step_ = step;
    highest_ = std::isfinite(value) ? std::max(highest_, value) : highest_;
}

void LiveChart::fit_axes() {
    // The axis grows in jumps, so that the curve is not forever sliding.
    const double reach = std::exp2(std::ceil(2 * std::log2(std::max(last_step_, 100.0))) / 2);
    plot().xAxis->setRange(0, std::min(reach, steps_));
    plot().yAxis->setRange(0, highest_ > 0 ? highest_ * 1.08 : 4);
}

void LiveChart::style_graphs(const Theme& theme) {
    for (int index = 0; index < plot().graphCount(); ++index) {
        using enum Series::Style;
        const Series::Style style = series_.at(index).style;
        const QColor& color = theme.series.at(index);
        QCPGraph& graph = *plot().graph(index);
        QPen pen(color, style == thin ? 1 : 2, Qt::SolidLine, Qt::FlatCap);
        if (style == dashed || style == dashed_with_points) {
            pen.setDashPattern({3, 3});
        }
        graph.setPen(pen);
        graph.setAntialiased(style ==
                             dashed_with_points);  // the others are long, and slow to smooth
        if (style == dashed_with_points) {
            graph.setScatterStyle({QCPScatterStyle::ssCircle, theme.window, color, 8});
        }
    }
}

QString LiveChart::describe(QPointF point) const {
    QStringList lines;
    for (int index = 0; index < plot().graphCount(); ++index) {
        const QCPGraph& graph = *plot().graph(index);
        if (const auto nearest = graph.data()->findBegin(std::round(point.x()) + 0.5);
            nearest != graph.data()->constEnd()) {
            lines << tr("%1: %2 at step %3")
                         .arg(graph.name())
                         .arg(nearest->value, 0, 'g', 5)
                         .arg(nearest->key, 0, 'f', 0);
        }
    }
    return lines.join('\n');
}

QByteArray LiveChart::csv() const {
    std::map<double, QStringList> rows;
    QString text = "step";
    for (int index = 0; index < plot().graphCount(); ++index) {
        text += QString(",%1 (%2)").arg(plot().graph(index)->name(), plot().yAxis->label());
        for (const QCPGraphData& point : *plot().graph(index)->data()) {
            rows[point.key].resize(plot().graphCount());
            rows[point.key][index] =
                QString::number(point.value, 'g', QLocale::FloatingPointShortest);
        }
    }
    for (const auto& [step, cells] : rows) {
        text += "\n" + QString::number(step, 'f', 0) + "," + cells.join(',');
    }
    return (text + "\n").toUtf8();
}

}  // namespace tidemark::ui
