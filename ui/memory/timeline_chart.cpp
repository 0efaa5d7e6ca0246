#include "ui/memory/timeline_chart.h"

#include <algorithm>
#include <cmath>

#include <qcustomplot.h>

#include "ui/theme/labels.h"
#include "ui/theme/text.h"
#include "ui/theme/theme.h"

namespace tidemark::ui {

namespace {

/// What is more than this many times the peak would flatten the stack, so it runs off the chart.
constexpr double max_headroom = 4;

}  // namespace

TimelineChart::TimelineChart() : BoxChart(tr("Memory in this step"), tr("live MiB")) {
    add_legend();
    stored_ = plot().addGraph();
    stored_->setLayer("grid");
    plot().axisRect()->setRangeDrag(Qt::Horizontal);
    plot().axisRect()->setRangeZoom(Qt::Horizontal);
    connect(&plot(), &QCustomPlot::beforeReplot, this, &TimelineChart::place_stored_curve);
    plot()
        .addAction(tr("Select the blocks that hold memory here"), Qt::Key_Return, this,
                   [this] { Q_EMIT clicked(nullptr); })
        ->setShortcutContext(Qt::WidgetShortcut);
    set_stored_curve({});
    apply_theme();
}

void TimelineChart::set_stored_curve(std::vector<QPointF> curve) {
    stored_curve_ = std::move(curve);
    const QString name = tr("all stored, predicted");
    stored_->setName(
        stored_curve_.empty()
            ? name
            : name + ": " +
                  qt(format_bytes(std::llround(
                      std::ranges::max(stored_curve_, {}, &QPointF::y).y() * mebibyte))));
}

void TimelineChart::place_stored_curve() {
    QVector<QCPGraphData> points;
    for (const QPointF point : stored_curve_) {
        points.append({times().time_of(point.x()), point.y()});
    }
    stored_->data()->set(points, true);
}

void TimelineChart::set_limit(std::optional<Bytes> limit, const QString& name) {
    limit_ = limit;
    limit_name_ = name;
}

void TimelineChart::set_process(const ProcessPeak& process) {
    process_ = process;
    set_base(mebibytes(process.beside_tensors()));
}

double TimelineChart::top() const {
    double wanted = std::max(highest(), mebibytes(limit_.value_or(0)) - base());
    if (stored_->visible() && !stored_curve_.empty()) {
        wanted = std::max(wanted, std::ranges::max(stored_curve_, {}, &QPointF::y).y());
    }
    return std::min(wanted, max_headroom * highest());
}

double TimelineChart::limit_height() const {
    if (dragged_) {
        return mebibytes(*dragged_) - base();
    }
    return limit_ ? std::clamp(mebibytes(*limit_) - base(), floor(), top()) : 1.06 * top();
}

QString TimelineChart::limit_text() const {
    if (dragged_) {
        return preview_;
    }
    const QString text =
        limit_ ? limit_name_ + " " + qt(format_bytes(*limit_)) : tr("no %1 set").arg(limit_name_);
    return is_draggable_ ? tr("%1 ↕ drag").arg(text) : text;
}

void TimelineChart::draw_process(QCPPainter& painter, const Theme& theme) const {
    QRect band = plot().axisRect()->rect();
    band.setTop(qRound(plot().yAxis->coordToPixel(0)));
    band.setBottom(qRound(plot().yAxis->coordToPixel(floor())) - 1);
    band.setRight(std::min(band.right(), qRound(plot().xAxis->coordToPixel(times().end())) - 1));
    painter.fillRect(band, QBrush(theme.border, Qt::BDiagPattern));
    painter.setFont(pixel_font(10));
    painter.setPen(theme.muted);
    painter.drawText(
        band.adjusted(0, -6, 0, 6), Qt::AlignCenter,
        tr("not tensors: at most %1").arg(qt(format_bytes(process_.beside_tensors()))));
}

void TimelineChart::draw_marks(QCPPainter& painter, const Theme& theme) const {
    if (base() > 0) {
        draw_process(painter, theme);
    }
    const QRect area = plot().axisRect()->rect();
    const int y = qRound(plot().yAxis->coordToPixel(limit_height()));
    painter.setPen(QPen(theme.accent, dragged_ ? 2 : 1, Qt::DashLine));
    painter.drawLine(QLineF(area.left(), y, area.right(), y));
    painter.setFont(pixel_font(11, dragged_ ? QFont::DemiBold : QFont::Normal));
    QRect label = painter.fontMetrics().boundingRect(limit_text()).adjusted(-4, 0, 4, 0);
    label.moveBottomRight({area.right(), y - 2});
    label.moveTop(std::max(label.top(), area.top()));
    painter.fillRect(label, theme.window);
    painter.setPen(theme.accent);
    painter.drawText(label, Qt::AlignCenter, limit_text());
}

void TimelineChart::fit_axes() {
    BoxChart::fit_axes();
    fit_memory_axis(1.2 * top());
}

void TimelineChart::style_graphs(const Theme& theme) {
    BoxChart::style_graphs(theme);
    stored_->setPen(QPen(theme.wire, 1));
    QColor fill = theme.wire;
    fill.setAlpha(45);
    stored_->setBrush(fill);
}

QString TimelineChart::describe(QPointF point) const {
    if (can_grab(point)) {
        return tr("Drag to set the %1").arg(limit_name_);
    }
    if (point.y() < 0 && point.y() > floor()) {
        return tr("Predicted: the window and its data %1, running %2, samples in passing %3")
            .arg(qt(format_bytes(process_.loaded)), qt(format_bytes(process_.running)),
                 qt(format_bytes(process_.data)));
    }
    QString stacked = BoxChart::describe(point);
    const auto near =
        std::ranges::lower_bound(stored_curve_, times().instruction_at(point.x()), {}, &QPointF::x);
    if (!stacked.isEmpty() || near == stored_curve_.end() || point.y() > near->y() ||
        point.y() < 0) {
        return stacked;
    }
    return tr("Without recomputation or reversal: %1, predicted")
        .arg(qt(format_bytes(std::llround(near->y() * mebibyte))));
}

bool TimelineChart::can_grab(QPointF point) const {
    const QCPAxis& axis = *plot().yAxis;
    return is_draggable_ &&
           std::abs(axis.coordToPixel(point.y()) - axis.coordToPixel(limit_height())) <= 6;
}

void TimelineChart::drag(QPointF point) {
    const Bytes bytes =
        std::llround((base() + std::clamp(point.y(), 0.0, plot().yAxis->range().upper)) * mebibyte);
    dragged_ = bytes;
    Q_EMIT limit_dragged(bytes);
    refresh();
}

void TimelineChart::drop() {
    if (const std::optional<Bytes> bytes = std::exchange(dragged_, {})) {
        Q_EMIT limit_dropped(*bytes);
    }
    refresh();
}

}  // namespace tidemark::ui
