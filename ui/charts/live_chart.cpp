#include "ui/charts/live_chart.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include <qcustomplot.h>

#include "engine/support/text.h"
#include "ui/charts/log_ticker.h"
#include "ui/theme/text.h"
#include "ui/theme/theme.h"

namespace tidemark::ui {

LiveChart::LiveChart(const QString& title, const QString& unit, std::vector<Series> series,
                     Scale scale)
    : Chart(title, tr("step"), unit), scale_(scale) {
    connect(&plot(), &QCustomPlot::beforeReplot, this, &LiveChart::outline_curves);
    if (scale == Scale::logarithmic) {
        plot().yAxis->setTicker(QSharedPointer<LogTicker>::create());
        QAction* toggle = plot().addAction(tr("Logarithmic"), Qt::Key_L, this, [this] {
            scale_ = scale_ == Scale::logarithmic ? Scale::fitted : Scale::logarithmic;
            follow();
            refresh();
        });
        toggle->setShortcutContext(Qt::WidgetShortcut);
        toggle->setCheckable(true);
        toggle->setChecked(true);
    }
    set_series(std::move(series));
}

void LiveChart::set_series(std::vector<Series> series) {
    series_ = std::move(series);
    restart(steps_);
    plot().legend->setWrap(6);
    plot().clearGraphs();
    for (const Series& curve : series_) {
        plot().setAutoAddPlottableToLegend(curve.is_in_legend);
        plot().addGraph()->setName(curve.name);
    }
    apply_theme();
}

void LiveChart::set_unit(const QString& unit) {
    plot().yAxis->setLabel(unit);
}

void LiveChart::restart(double steps) {
    curves_.assign(series_.size(), {});
    steps_ = steps;
    last_step_ = 0;
    marks_.clear();
    for (QCPItemStraightLine* line : plot().findChildren<QCPItemStraightLine*>()) {
        plot().removeItem(line);
    }
    follow();
}

void LiveChart::add(int series, double step, double value) {
    if (std::isfinite(value)) {
        curves_.at(series).add({step, value});
    }
    reach(step);
}

void LiveChart::mark(double step, const QString& text) {
    if (!marks_.insert_or_assign(step, text).second) {
        return;
    }
    auto* line = new QCPItemStraightLine(&plot());
    line->point1->setCoords(step - 0.5, 1);
    line->point2->setCoords(step - 0.5, 2);
    line->setAntialiased(false);
    apply_theme();
}

const Curve* LiveChart::curve(const QString& name) const {
    const auto found = std::ranges::find(series_, name, &Series::name);
    return found == series_.end() ? nullptr : &curves_[found - series_.begin()];
}

void LiveChart::outline_curves() {
    const QCPRange range = plot().xAxis->range();
    const int label_width =
        fontMetrics().horizontalAdvance(qt(format_count(std::llround(range.upper)))) + 36;
    plot().xAxis->ticker()->setTickCount(std::clamp((plot().width() - 90) / label_width, 1, 5));
    for (int index = 0; index < plot().graphCount(); ++index) {
        QVector<QCPGraphData> drawn;
        for (const QPointF point :
             curves_[index].outline(range.lower, range.upper, std::max(plot().width(), 1))) {
            drawn.append({point.x(), point.y()});
        }
        QCPGraph& graph = *plot().graph(index);
        graph.data()->set(drawn, true);
        // Dots that touch would hide the other curves.
        constexpr int dot_pitch = 16;
        graph.setScatterSkip(static_cast<int>(drawn.size()) * dot_pitch /
                             std::max(plot().width(), 1));
    }
}

void LiveChart::fit_axes() {
    // The axis grows in jumps, so that the curve is not forever sliding.
    const double end = std::exp2(std::ceil(2 * std::log2(std::max(last_step_, 100.0))) / 2);
    plot().xAxis->setRange(0, std::min(end, 1.02 * std::max(steps_, last_step_)));
    fit_values();
}

void LiveChart::fit_values() {
    std::optional<QCPRange> found;
    for (int index = 0; index < plot().graphCount(); ++index) {
        if (const std::vector<QPointF>& points = curves_[index].points();
            plot().graph(index)->visible() && !points.empty()) {
            const auto [low, high] = std::ranges::minmax(points, {}, &QPointF::y);
            const QCPRange own(low.y(), high.y());
            found = found.value_or(own).expanded(own);
        }
    }
    const QCPRange values = found.value_or(QCPRange(0, 0));
    QCPAxis& axis = *plot().yAxis;
    const bool is_logarithmic = scale_ == Scale::logarithmic && values.lower > 0;
    axis.setScaleType(is_logarithmic ? QCPAxis::stLogarithmic : QCPAxis::stLinear);
    if (const auto ticker = axis.ticker().dynamicCast<LogTicker>()) {
        ticker->set_logarithmic(is_logarithmic);
    }
    if (is_logarithmic) {
        axis.setRange(values.lower / 1.1, values.upper * 1.1);
    } else if (scale_ == Scale::from_zero || values.upper == 0) {
        axis.setRange(0, values.upper > 0 ? values.upper * 1.08 : 4);
    } else {
        const double margin = std::max(0.12 * values.size(), 0.01 * std::abs(values.upper));
        axis.setRange(values.lower - margin, values.upper + margin);
    }
}

void LiveChart::style_graphs(const Theme& theme) {
    for (QCPItemStraightLine* line : plot().findChildren<QCPItemStraightLine*>()) {
        line->setPen(QPen(theme.text, 1, Qt::DotLine));
    }
    for (int index = 0; index < plot().graphCount(); ++index) {
        using enum Series::Style;
        const auto& [name, style, number, is_in_legend] = series_.at(index);
        const QColor color = number ? theme.nth_color(*number) : theme.series.at(index);
        QCPGraph& graph = *plot().graph(index);
        QPen pen(color, style == thin || style == faint ? 1 : 2, Qt::SolidLine, Qt::FlatCap);
        if (style == faint) {
            QColor pale = number ? color : theme.series.front();
            pale.setAlpha(100);
            pen.setColor(pale);
            graph.setLayer("grid");  // below every other curve
        }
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
                              qt(format_count(std::llround(nearest->x()))));
        }
    }
    const double slack = 6 * plot().xAxis->range().size() / plot().axisRect()->width() + 0.5;
    for (auto near = marks_.lower_bound(point.x() - slack);
         near != marks_.upper_bound(point.x() + slack); ++near) {
        lines << tr("from step %1: %2")
                     .arg(qt(format_count(std::llround(near->first))), near->second);
    }
    return lines.join('\n');
}

QString LiveChart::csv_omissions() const {
    const auto is_whole = [](const Curve& curve) {
        return curve.count() == std::ssize(curve.points());
    };
    return std::ranges::all_of(curves_, is_whole)
               ? QString()
               : tr("Of earlier steps the table has the lowest and the highest. The run's "
                    "metrics.csv has all.");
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
