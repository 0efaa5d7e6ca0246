#include "ui/memory/box_chart.h"

#include <algorithm>
#include <cmath>

#include <qcustomplot.h>

#include "engine/model/graph.h"
#include "engine/support/bytes.h"
#include "ui/theme/labels.h"
#include "ui/theme/text.h"
#include "ui/theme/theme.h"

namespace tidemark::ui {

namespace {

/// Counts from below the base. What lies below the floor is no memory, but the strip of the passes.
class MemoryTicker final : public QCPAxisTicker {
public:
    MemoryTicker(double base, double floor) : base_(base), floor_(floor) {
        setTickCount(4);
        setTickOrigin(-base);
    }

private:
    QString getTickLabel(double tick, const QLocale& locale, QChar format, int precision) override {
        return tick < floor_ - 1e-9
                   ? QString()
                   : QCPAxisTicker::getTickLabel(base_ + tick, locale, format, precision);
    }

    double base_;
    double floor_;
};

}  // namespace

/// One layer for all boxes: thousands of QCustomPlot's own items would be slow to make and draw.
class BoxChart::Layer final : public QCPLayerable {
public:
    explicit Layer(const BoxChart& chart) : QCPLayerable(&chart.plot(), "main"), chart_(chart) {}

private:
    QRect clipRect() const override { return parentPlot()->axisRect()->rect(); }
    void applyDefaultAntialiasingHint(QCPPainter* painter) const override {
        painter->setAntialiasing(false);
    }

    void draw(QCPPainter* painter) override {
        const Theme& theme = Theme::of(QApplication::palette());
        painter->setFont(pixel_font(10));
        painter->setPen(theme.text);
        for (const Box& box : chart_.boxes_) {
            QColor color = chart_.colors_.at(box.series);
            color.setAlpha(chart_.is_faded(box) ? 45 : 255);
            const QRect area = pixels_of(box);
            painter->fillRect(area, color);
            if (const QRect seen = area & clipRect();
                !box.label.isEmpty() &&
                painter->fontMetrics().horizontalAdvance(box.label) < seen.width()) {
                painter->drawText(seen.adjusted(0, -6, 0, 6), Qt::AlignCenter, box.label);
            }
        }
        if (chart_.cursor_ >= 0) {
            const int x =
                qRound(parentPlot()->xAxis->coordToPixel(chart_.times_.time_of(chart_.cursor_)));
            painter->fillRect(x, clipRect().top(), 1, clipRect().height(), theme.text);
        }
        chart_.draw_marks(*painter, theme);
    }

    /// At least a pixel. Buffers that are large enough leave a seam, so that neighbours part.
    QRect pixels_of(const Box& box) const {
        const auto at = [&](QPointF point) {
            constexpr double far = 1e6;
            return QPointF(std::clamp(
                               parentPlot()->xAxis->coordToPixel(chart_.times_.time_of(point.x())),
                               -far, far),
                           std::clamp(parentPlot()->yAxis->coordToPixel(point.y()), -far, far))
                .toPoint();
        };
        QPoint corner = at(box.area.bottomLeft());
        QPoint size = at(box.area.topRight()) - corner;
        if (box.series >= recompute) {
            corner.ry() = at({0, chart_.floor_}).y() + (box.series == phase ? 6 : 1);
            size.setY(box.series == phase ? 14 : 4);
        }
        const auto side = [&](int pixels) {
            return std::max(
                pixels - (pixels > 2 && (!box.block.empty() || box.series == phase) ? 1 : 0), 1);
        };
        return {corner, QSize(side(size.x()), side(size.y()))};
    }

    const BoxChart& chart_;
};

BoxChart::BoxChart(const QString& title, const QString& y_label) : Chart(title, {}, y_label) {
    plot().xAxis->setTicker(QSharedPointer<QCPAxisTicker>::create());
    plot().xAxis->setNumberPrecision(6);

    plot().legend->setVisible(false);
    new Layer(*this);  // the plot owns it
    // The marks keep their height in pixels, so the axis depends on the chart's.
    connect(&plot(), &QCustomPlot::afterLayout, this, [this] {
        if (std::exchange(plot_height_, plot().axisRect()->height()) !=
            plot().axisRect()->height()) {
            refresh();
        }
    });
    add_cursor_keys();
    apply_theme();
}

void BoxChart::add_legend() {
    // Empty graphs, for their entries.
    for (std::size_t series = 0; series <= recompute; ++series) {
        plot().addGraph()->setName(name_of(series));
    }
    has_legend_ = true;
    plot().legend->setVisible(true);
    plot().legend->setIconSize(8, 10);
    plot().legend->setColumnSpacing(6);
}

void BoxChart::add_cursor_keys() {
    const auto add = [this](const QString& text, const QKeySequence& keys,
                            const std::function<void()>& act) {
        plot().addAction(text, keys, this, act)->setShortcutContext(Qt::WidgetShortcut);
    };
    const auto step = [this](double by) {
        Q_EMIT cursor_moved(std::clamp(std::floor(cursor_) + by, 0.0,
                                       std::floor(times_.instruction_at(times_.end()))) +
                            0.5);
    };
    const auto leap = [this](double by) {
        hover({times_.time_of(cursor_) + by * times_.end(), 0});
    };
    add(tr("Previous kernel"), Qt::Key_Left, [step] { step(-1); });
    add(tr("Next kernel"), Qt::Key_Right, [step] { step(1); });
    add(tr("Earlier"), Qt::Key_PageUp, [leap] { leap(-0.1); });
    add(tr("Later"), Qt::Key_PageDown, [leap] { leap(0.1); });
}

void BoxChart::set_boxes(std::vector<Box> boxes) {
    boxes_ = std::move(boxes);
    follow();
}

void BoxChart::set_times(TimeAxis times, const QString& label) {
    times_ = std::move(times);
    plot().xAxis->setLabel(label);
    plot().xAxis->setTickLabels(!label.isEmpty());
}

void BoxChart::set_cursor(double instruction) {
    cursor_ = instruction;
    refresh();
}

void BoxChart::highlight(std::vector<std::string> paths) {
    highlighted_ = std::move(paths);
}

bool BoxChart::is_faded(const Box& box) const {
    if (has_legend_ && box.series <= recompute &&
        !plot().graph(static_cast<int>(box.series))->visible()) {
        return true;
    }
    return !highlighted_.empty() && box.series < recompute &&
           std::ranges::none_of(
               highlighted_, [&](const std::string& path) { return is_within(box.block, path); });
}

QString BoxChart::name_of(std::size_t series) {
    return QStringList{tr("weights"),   tr("optimizer"), tr("batch"),    tr("activations"),
                       tr("gradients"), tr("scratch"),   tr("recompute")}
        .value(static_cast<qsizetype>(series));
}

double BoxChart::highest() const {
    double top = 1e-6;
    for (const Box& box : boxes_) {
        top = std::max(top, box.area.bottom());
    }
    return top;
}

void BoxChart::fit_axes() {
    // Measured steps differ a little in length, and the axis should keep still.
    if (const QCPRange range = plot().xAxis->range();
        range.lower != 0 || times_.end() > range.upper || times_.end() < 0.8 * range.upper) {
        plot().xAxis->setRange(0, 1.04 * times_.end());
    }
    fit_memory_axis(1.04 * highest());
}

void BoxChart::fit_memory_axis(double upper) {
    const bool has_marks = !boxes_.empty() && boxes_.back().series >= recompute;
    const double strip = has_marks ? 21.0 / std::max(plot().axisRect()->height() - 21, 21) : 0;
    floor_ = -std::min(base_, upper / 4);
    plot().yAxis->setTicker(QSharedPointer<MemoryTicker>::create(base_, floor_));
    plot().yAxis->setRange(floor_ - strip * (upper - floor_), upper);
}

void BoxChart::style_graphs(const Theme& theme) {
    const auto hue = [&](int degrees) {
        return QColor::fromHsl(degrees, 110, theme.is_dark ? 160 : 130);
    };
    colors_ = {theme.wire,      hue(225), hue(120),    theme.series[0],
               theme.series[1], hue(325), theme.muted, theme.border};
    for (int index = 0; has_legend_ && std::cmp_less_equal(index, +recompute); ++index) {
        plot().graph(index)->setPen(QPen(colors_.at(index), 9, Qt::SolidLine, Qt::FlatCap));
    }
}

QString BoxChart::describe(QPointF point) const {
    const Box* box = box_at(point);
    if (box == nullptr) {
        return {};
    }
    const QString amount =
        name_of(box->series) + ": " + qt(format_bytes(std::llround(box->area.height() * mebibyte)));
    return box->name.isEmpty() ? amount : box->name + "\n" + amount;
}

void BoxChart::hover(QPointF point) {
    Q_EMIT cursor_moved(times_.instruction_at(point.x()));
}

void BoxChart::click(QPointF point) {
    hover(point);
    Q_EMIT clicked(box_at(point));
}

QByteArray BoxChart::csv() const {
    QString text =
        "kind,buffer,first instruction,last instruction,from (MiB),size (MiB),start,end\n";
    for (const Box& box : boxes_) {
        if (box.series < recompute) {
            // An id may begin with a minus, which a spreadsheet would take for a formula.
            text +=
                QString("%1,%2,%3,%4,%5,%6,%7,%8\n")
                    .arg(name_of(box.series), box.name.startsWith('-') ? "'" + box.name : box.name)
                    .arg(box.area.left(), 0, 'f', 0)
                    .arg(box.area.right() - 1, 0, 'f', 0)
                    .arg(box.area.top(), 0, 'f', 6)
                    .arg(box.area.height(), 0, 'f', 6)
                    .arg(times_.time_of(box.area.left()))
                    .arg(times_.time_of(box.area.right()));
        }
    }
    return text.toUtf8();
}

/// The last that is drawn there.
const Box* BoxChart::box_at(QPointF point) const {
    if (point.x() < 0 || point.x() > times_.end()) {
        return nullptr;
    }
    point.setX(times_.instruction_at(point.x()));
    const Box* found = nullptr;
    for (const Box& box : boxes_) {
        found = box.series < recompute && box.area.contains(point) ? &box : found;
    }
    return found;
}

}  // namespace tidemark::ui
