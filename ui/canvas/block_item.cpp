#include "ui/canvas/block_item.h"

#include <QGuiApplication>
#include <QPainter>
#include <QStyleOptionGraphicsItem>
#include <algorithm>
#include <utility>

#include "ui/document/layout.h"
#include "ui/theme/text.h"
#include "ui/theme/theme.h"

namespace tidemark::ui {
namespace {

constexpr double port_radius = 4;
constexpr double callout_width = card_size.width() - 16;
constexpr double callout_padding = 8;
/// Below this zoom the small print cannot be read, so only titles are drawn.
constexpr double detail_zoom = 0.55;

QFont title_font() {
    return pixel_font(13, QFont::DemiBold);
}

QFont detail_font() {
    return pixel_font(11);
}

/// Draws text at one end of `line`, shortened if need be, and takes the room that it used from it.
void write(QPainter& painter, QRectF& line, Qt::Alignment side, const QString& text,
           const QFont& font, const QColor& color) {
    const QFontMetricsF metrics(font);
    const QString shown = metrics.elidedText(text, Qt::ElideRight, line.width());
    if (shown.size() < std::min<qsizetype>(text.size(), 4) || text.isEmpty()) {
        return;
    }
    painter.setFont(font);
    painter.setPen(color);
    painter.drawText(line, static_cast<int>(side | Qt::AlignVCenter | Qt::TextSingleLine), shown);
    const double used = metrics.horizontalAdvance(shown) + 8;
    line.adjust(side == Qt::AlignLeft ? used : 0, 0, side == Qt::AlignRight ? -used : 0, 0);
}

}  // namespace

BlockItem::BlockItem(std::string id) : id_(std::move(id)) {}

void BlockItem::set_card(Card card) {
    prepareGeometryChange();
    card_ = std::move(card);
    callout_ = {};
    if (!card_.callout.isEmpty()) {
        const QRectF room(-callout_width / 2, local_body().bottom() + 7 + callout_padding,
                          callout_width, 0);
        const double height = QFontMetricsF(detail_font())
                                  .boundingRect(room, Qt::TextWordWrap, card_.callout)
                                  .height();
        callout_ = room.adjusted(-callout_padding, -callout_padding, callout_padding,
                                 height + callout_padding);
    }
    setZValue(callout_.isNull() ? 1 : 2);
    setToolTip(tooltip(card_.tooltip));
}

QRectF BlockItem::body() const {
    return local_body().translated(pos());
}

QRectF BlockItem::boundingRect() const {
    return (local_body() | callout_).adjusted(-2, -port_radius - 2, 2, port_radius + 2);
}

QPainterPath BlockItem::shape() const {
    QPainterPath outline;
    outline.addRect(local_body());
    return outline;
}

void BlockItem::paint(QPainter* painter, const QStyleOptionGraphicsItem* /*option*/,
                      QWidget* /*widget*/) {
    const Theme& theme = Theme::of(QGuiApplication::palette());
    paint_frame(*painter, theme);
    if (QStyleOptionGraphicsItem::levelOfDetailFromTransform(painter->worldTransform()) <
        detail_zoom) {
        QRectF line = local_body().adjusted(26, 0, -10, 0);
        write(*painter, line, Qt::AlignLeft, card_.title, pixel_font(22, QFont::DemiBold),
              theme.text);
        return;
    }
    paint_details(*painter, theme);
    if (!callout_.isNull()) {
        paint_callout(*painter, theme);
    }
}

bool BlockItem::is_pill() const {
    return card_.size == pill_size;
}

QRectF BlockItem::local_body() const {
    return rect_at({}, card_.size);
}

void BlockItem::paint_frame(QPainter& painter, const Theme& theme) const {
    const QRectF body = local_body();
    const double radius = is_pill() ? body.height() / 2 : 7;
    QPainterPath outline;
    outline.addRoundedRect(body, radius, radius);
    painter.fillPath(outline, theme.card);

    painter.setPen(Qt::NoPen);
    painter.setBrush(theme.color_of(card_.kind));
    if (is_pill()) {
        painter.drawEllipse(QPointF(body.left() + 15, body.center().y()), 4, 4);
    } else {
        painter.save();
        painter.setClipRect(QRectF(body.topLeft(), QSizeF(5, body.height())), Qt::IntersectClip);
        painter.drawPath(outline);
        painter.restore();
    }

    QColor edge = isSelected() ? theme.accent : theme.border;
    if (card_.problem) {
        edge = card_.problem == Severity::error ? theme.error : theme.warning;
    }
    painter.strokePath(outline, QPen(edge, isSelected() ? 2.2 : 1));
    painter.setPen(QPen(theme.wire, 1.3));
    painter.setBrush(theme.card);
    if (card_.has_input) {
        painter.drawEllipse(QPointF(), port_radius, port_radius);
    }
    if (card_.has_output) {
        painter.drawEllipse(QPointF(0, body.bottom()), port_radius, port_radius);
    }
}

void BlockItem::paint_details(QPainter& painter, const Theme& theme) const {
    const auto note = [&](QRectF& line, Qt::Alignment side, const QString& text) {
        write(painter, line, side, text, detail_font(), theme.muted);
    };
    if (is_pill()) {
        QRectF line = local_body().adjusted(26, 0, -12, 0);
        write(painter, line, Qt::AlignLeft, card_.title, title_font(), theme.text);
        note(line, Qt::AlignRight, card_.measured);
        const QString both = card_.type + " · " + card_.settings;
        const bool both_fit = QFontMetricsF(detail_font()).horizontalAdvance(both) <= line.width();
        const QString& detail = both_fit ? both : card_.settings;
        note(line, Qt::AlignRight, card_.settings.isEmpty() ? card_.type : detail);
        return;
    }
    const QRectF inside = local_body().adjusted(13, 5, -9, 0);
    QRectF first(inside.topLeft(), QSizeF(inside.width(), 18));
    QRectF second = first.translated(0, 17);
    QRectF third = first.translated(0, 32);
    write(painter, first, Qt::AlignRight, card_.badge, pixel_font(12, QFont::Bold), theme.accent);
    write(painter, first, Qt::AlignLeft, card_.title, title_font(), theme.text);
    note(first, Qt::AlignRight, card_.type);
    write(painter, second, Qt::AlignLeft, card_.settings, detail_font(), theme.text);
    note(third, Qt::AlignRight, card_.parameters);
    note(third, Qt::AlignLeft, card_.measured.isEmpty() ? card_.inferred : card_.measured);

    const QRectF track(inside.left(), inside.bottom() - 8, inside.width(), 2);
    painter.fillRect(track, theme.canvas);
    painter.fillRect(QRectF(track.topLeft(), QSizeF(track.width() * card_.memory_share, 2)),
                     theme.accent);
}

void BlockItem::paint_callout(QPainter& painter, const Theme& theme) const {
    painter.setPen(theme.error);
    painter.setBrush(theme.card);
    painter.drawRoundedRect(callout_, 5, 5);
    painter.setFont(detail_font());
    painter.drawText(callout_.adjusted(callout_padding, callout_padding, -callout_padding, 0),
                     Qt::TextWordWrap, card_.callout);
}

}  // namespace tidemark::ui
