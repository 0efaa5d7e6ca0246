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
            painter->fillRect(pixels_of(box), color);
        }
        for (const Box& box : chart_.boxes_) {
            const QRect area = pixels_of(box) & clipRect();
            if (!box.label.isEmpty() &&
                painter->fontMetrics().horizontalAdvance(box.label) < area.width()) {
                const bool is_line = box.series == line;
                painter->drawText(
                    is_line ? area.adjusted(3, -14, 0, 0) : area.adjusted(0, -6, 0, 6),
                    is_line ? Qt::AlignLeft : Qt::AlignCenter, box.label);
            }
        }
    }

    /// At least a pixel. Buffers that are large enough leave a seam, so that neighbours part.
    QRect pixels_of(const Box& box) const {
        const auto at = [&](QPointF point) {
            constexpr double far = 1e6;
            return QPointF(std::clamp(parentPlot()->xAxis->coordToPixel(point.x()), -far, far),
                           std::clamp(parentPlot()->yAxis->coordToPixel(point.y()), -far, far))
                .toPoint();
        };
        const QPoint corner = at(box.area.bottomLeft());
        const QPoint size = at(box.area.topRight()) - corner;
        const auto side = [&](int pixels) {
            return std::max(pixels - (pixels > 2 && !box.block.empty() ? 1 : 0), 1);
        };
        return {corner, QSize(side(size.x()), side(size.y()))};
    }

    const BoxChart& chart_;
};

BoxChart::BoxChart(const QString& title, const QString& y_label, bool has_legend)
    : Chart(title, tr("instruction of one step"), y_label) {
    // Empty graphs, for their entries in the legend.
    for (std::size_t series = 0; has_legend && series <= recompute; ++series) {
        plot().addGraph()->setName(name_of(series));
    }
    plot().legend->setIconSize(6, 10);
    plot().legend->setColumnSpacing(6);
    plot().legend->setMinimumSize(0, 15);  // so that charts with and without one line up
    new Layer(*this);                      // the plot owns it
    apply_theme();
}

void BoxChart::set_boxes(std::vector<Box> boxes) {
    boxes_ = std::move(boxes);
    follow();
}

void BoxChart::highlight(std::vector<std::string> paths) {
    highlighted_ = std::move(paths);
}

bool BoxChart::is_faded(const Box& box) const {
    return !highlighted_.empty() && box.series < recompute &&
           std::ranges::none_of(
               highlighted_, [&](const std::string& path) { return is_within(box.block, path); });
}

QString BoxChart::name_of(std::size_t series) {
    return QStringList{tr("weights"),   tr("optimizer"), tr("batch"),    tr("activations"),
                       tr("gradients"), tr("scratch"),   tr("recompute")}
        .value(static_cast<qsizetype>(series));
}

void BoxChart::fit_axes() {
    QPointF low;
    QPointF high(1, 1e-6);
    for (const Box& box : boxes_) {
        low.setY(std::min(low.y(), box.area.top()));
        high = {std::max(high.x(), box.area.right()), std::max(high.y(), box.area.bottom())};
    }
    plot().xAxis->setRange(0, high.x());
    plot().yAxis->setRange(low.y(), boxes_.empty() ? 4 : high.y() * 1.16);
}

void BoxChart::style_graphs(const Theme& theme) {
    const auto hue = [&](int degrees) {
        return QColor::fromHsl(degrees, 110, theme.is_dark ? 160 : 130);
    };
    colors_ = {theme.wire, hue(225),    hue(120),     theme.series[0], theme.series[1],
               hue(325),   theme.muted, theme.border, theme.text};
    for (int index = 0; index < plot().graphCount(); ++index) {
        plot().graph(index)->setPen(QPen(colors_.at(index), 9, Qt::SolidLine, Qt::FlatCap));
    }
}

QString BoxChart::describe(QPointF point) const {
    const Box* box = box_at(point);
    if (box == nullptr || box->series >= recompute) {
        return box == nullptr ? QString() : box->name;
    }
    const QString amount =
        name_of(box->series) + ": " + qt(format_bytes(std::llround(box->area.height() * mebibyte)));
    return box->name.isEmpty() ? amount : box->name + "\n" + amount;
}

void BoxChart::click(QPointF point) {
    const double slack = 5 * plot().xAxis->range().size() / plot().axisRect()->width();
    Q_EMIT clicked(point.x(), slack, box_at(point));
}

QByteArray BoxChart::csv() const {
    QString text = "kind,buffer,first instruction,last instruction,from (MiB),size (MiB)\n";
    for (const Box& box : boxes_) {
        if (box.series < recompute) {
            // An id may begin with a minus, which a spreadsheet would take for a formula.
            text +=
                QString("%1,%2,%3,%4,%5,%6\n")
                    .arg(name_of(box.series), box.name.startsWith('-') ? "'" + box.name : box.name)
                    .arg(box.area.left(), 0, 'f', 0)
                    .arg(box.area.right() - 1, 0, 'f', 0)
                    .arg(box.area.top(), 0, 'f', 6)
                    .arg(box.area.height(), 0, 'f', 6);
        }
    }
    return text.toUtf8();
}

/// The last that is drawn there.
const Box* BoxChart::box_at(QPointF point) const {
    const Box* found = nullptr;
    for (const Box& box : boxes_) {
        found = box.area.contains(point) ? &box : found;
    }
    return found;
}

}  // namespace tidemark::ui
