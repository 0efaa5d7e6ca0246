#include "ui/charts/plot_chart.h"

#include <fmt/core.h>

#include <qcustomplot.h>

#include "engine/io/csv/csv.h"
#include "ui/charts/log_ticker.h"
#include "ui/theme/theme.h"

namespace tidemark::ui {

PlotChart::PlotChart(const QString& title, const QString& x_label, const QString& y_label,
                     Axes axes)
    : Chart(title, x_label, y_label), axes_(axes) {
    plot().xAxis->setTicker(plot().yAxis->ticker());
    if (axes == Axes::logarithmic) {
        const auto ticker = QSharedPointer<LogTicker>::create();
        ticker->set_logarithmic(true);
        plot().xAxis->setTicker(QSharedPointer<QCPAxisTickerLog>::create());
        plot().yAxis->setTicker(ticker);
        plot().xAxis->setScaleType(QCPAxis::stLogarithmic);
        plot().yAxis->setScaleType(QCPAxis::stLogarithmic);
    } else if (axes == Axes::unit_with_diagonal) {
        new QCPItemStraightLine(&plot());  // the plot owns it, and it begins as the diagonal
    }
    apply_theme();
}

void PlotChart::set_traces(std::vector<Trace> traces) {
    traces_ = std::move(traces);
    plot().clearPlottables();
    plot().legend->setWrap(std::max((width() - 40) / 100, 2));
    for (const Trace& trace : traces_) {
        plot().setAutoAddPlottableToLegend(!trace.name.isEmpty());
        auto* curve = new QCPCurve(plot().xAxis, plot().yAxis);
        curve->setName(trace.name);
        for (const QPointF point : trace.points) {
            curve->addData(point.x(), point.y());
        }
    }
    plot().legend->setVisible(plot().legend->itemCount() > 0);
    apply_theme();
    follow();
}

void PlotChart::set_y_label(const QString& label) {
    plot().yAxis->setLabel(label);
}

void PlotChart::fit_axes() {
    for (QCPAxis* axis : {plot().xAxis, plot().yAxis}) {
        axis->setRange(1, 1.01);  // what a single point gets
        axis->rescale(true);
        if (axes_ == Axes::unit || axes_ == Axes::unit_with_diagonal) {
            axis->setRange(-0.02, 1.02);
        } else if (axes_ == Axes::from_zero) {
            axis->setRange(0, axis->range().upper * (axis == plot().yAxis ? 1.08 : 1));
        } else {
            axis->scaleRange(1.12);
        }
    }
}

void PlotChart::style_graphs(const Theme& theme) {
    if (auto* diagonal = plot().findChild<QCPItemStraightLine*>()) {
        diagonal->setPen(QPen(theme.wire, 1, Qt::DashLine));
    }
    for (int index = 0; index < plot().plottableCount(); ++index) {
        using enum Trace::Style;
        const Trace& trace = traces_.at(index);
        auto& curve = dynamic_cast<QCPCurve&>(*plot().plottable(index));
        const QColor color = trace.color ? theme.nth_color(*trace.color) : theme.accent;
        curve.setPen(trace.style == faint_line ? QPen(theme.wire, 1) : QPen(color, 1.6));
        curve.setLineStyle(trace.style == dots || trace.style == rings ? QCPCurve::lsNone
                                                                       : QCPCurve::lsLine);
        if (trace.style == rings) {
            curve.setScatterStyle(
                {QCPScatterStyle::ssCircle, QPen(theme.text, 1.5), Qt::NoBrush, 14});
        } else if (trace.style == dots) {
            curve.setScatterStyle({QCPScatterStyle::ssCircle, theme.muted, theme.wire, 7});
        } else if (trace.style == line_with_dots) {
            curve.setScatterStyle({QCPScatterStyle::ssCircle, color, color, 8});
        }
    }
}

std::optional<std::pair<int, int>> PlotChart::find_near(QPointF point) const {
    const auto in_pixels = [this](QPointF at) {
        return QPointF(plot().xAxis->coordToPixel(at.x()), plot().yAxis->coordToPixel(at.y()));
    };
    std::optional<std::pair<int, int>> found;
    double least = 16;
    for (int trace = 0; trace < plot().plottableCount(); ++trace) {
        const std::vector<QPointF>& points = traces_[trace].points;
        for (int place = 0; plot().plottable(trace)->visible() && place < std::ssize(points);
             ++place) {
            if (const double gap = QLineF(in_pixels(point), in_pixels(points[place])).length();
                gap < least) {
                least = gap;
                found = {trace, place};
            }
        }
    }
    return found;
}

QString PlotChart::describe(QPointF point) const {
    const auto near = find_near(point);
    if (!near) {
        return {};
    }
    const Trace& trace = traces_[near->first];
    const QPointF at = trace.points[near->second];
    return (trace.labels.value(near->second, trace.name) +
            QString("\n%1: %2\n%3: %4")
                .arg(plot().xAxis->label(), QString::number(at.x(), 'g', 4), plot().yAxis->label(),
                     QString::number(at.y(), 'g', 4)))
        .trimmed();
}

void PlotChart::click(QPointF point) {
    if (const auto near = find_near(point)) {
        Q_EMIT picked(near->first, near->second);
    }
}

QByteArray PlotChart::csv() const {
    const auto cell = [](const QString& text) { return format_text_cell(text.toStdString()); };
    std::string text = fmt::format("series,point,{},{}\n", cell(plot().xAxis->label()),
                                   cell(plot().yAxis->label()));
    for (const Trace& trace : traces_) {
        for (int place = 0; place < std::ssize(trace.points); ++place) {
            text += fmt::format("{},{},{},{}\n", cell(trace.name), cell(trace.labels.value(place)),
                                trace.points[place].x(), trace.points[place].y());
        }
    }
    return QByteArray::fromStdString(text);
}

}  // namespace tidemark::ui
