#include "ui/canvas/block_item.h"

#include <QGuiApplication>
#include <QPainter>
#include <QStyleOptionGraphicsItem>
#include <algorithm>
#include <utility>

#include "ui/document/layout.h"
#include "ui/theme/labels.h"
#include "ui/theme/text.h"
#include "ui/theme/theme.h"

namespace tidemark::ui {
namespace {

constexpr double port_radius = 4;
constexpr double callout_width = card_size.width() - 16;
constexpr double callout_padding = 8;
/// Of the tag that sits on a card's top edge.
constexpr double origin_height = 14;
constexpr double fix_pitch = 25;
/// Below this zoom the small print cannot be read, so only titles are drawn.
constexpr double detail_zoom = 0.55;
/// And below this, only boxes.
constexpr double title_zoom = 0.2;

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
    if (card == card_) {
        return;
    }
    prepareGeometryChange();
    card_ = std::move(card);
    setToolTip(tooltip(card_.tooltip));
}

void BlockItem::place_callout(const std::function<bool(const QRectF&)>& is_free) {
    QRectF place;
    if (!card_.callout.isEmpty()) {
        const double text_height =
            QFontMetricsF(detail_font())
                .boundingRect(QRectF(0, 0, callout_width, 0), Qt::TextWordWrap, card_.callout)
                .height();
        const QSizeF size(callout_width + 2 * callout_padding,
                          text_height + 2 * callout_padding +
                              fix_pitch * static_cast<double>(card_.fixes.size()));
        const QRectF own = local_body();
        const double beside = card_size.width() / 2 + 10;
        for (const QPointF corner :
             {QPointF(beside, own.top()), QPointF(-beside - size.width(), own.top()),
              QPointF(-size.width() / 2, own.bottom() + 7)}) {
            if (place.isNull() && is_free(QRectF(corner + pos(), size))) {
                place = {corner, size};
            }
        }
    }
    if (place != callout_) {
        prepareGeometryChange();
        callout_ = place;
    }
    setZValue(callout_.isNull() ? 1 : 2);
}

void BlockItem::set_fill(double share, const QString& text) {
    if (share != fill_ || text != fill_text_) {
        fill_ = share;
        fill_text_ = text;
        update();
    }
}

QRectF BlockItem::body() const {
    return local_body().translated(pos());
}

bool BlockItem::shows_details(double zoom) {
    return zoom >= detail_zoom;
}

QRectF BlockItem::boundingRect() const {
    return (local_body() | callout_).adjusted(-2, -origin_height, 2, port_radius + 2);
}

QPainterPath BlockItem::shape() const {
    QPainterPath outline;
    outline.addRect(local_body());
    return outline;
}

void BlockItem::paint(QPainter* painter, const QStyleOptionGraphicsItem* /*option*/,
                      QWidget* /*widget*/) {
    const Theme& theme = Theme::of(QGuiApplication::palette());
    const double zoom =
        QStyleOptionGraphicsItem::levelOfDetailFromTransform(painter->worldTransform());
    if (zoom < title_zoom) {
        painter->fillRect(local_body(),
                          card_.problem || isSelected() ? edge(theme) : theme.color_of(card_.kind));
        return;
    }
    paint_frame(*painter, theme);
    if (!shows_details(zoom)) {
        paint_title(*painter, theme, zoom);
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

QRectF BlockItem::local_branch(qsizetype index) const {
    return {local_body().left() + 12 + 93 * static_cast<double>(index), 23, 89, 15};
}

QRectF BlockItem::local_fix(qsizetype index) const {
    const double above_bottom = fix_pitch * static_cast<double>(card_.fixes.size() - index);
    return {callout_.left() + callout_padding, callout_.bottom() - above_bottom - 3, callout_width,
            fix_pitch - 4};
}

QColor BlockItem::ground(const Theme& theme) const {
    return card_.is_bypassed ? theme.canvas : theme.tinted(card_.tint);
}

QColor BlockItem::edge(const Theme& theme) const {
    if (card_.problem) {
        return card_.problem == Severity::error ? theme.error : theme.warning;
    }
    if (isSelected()) {
        return theme.accent;
    }
    return card_.is_bypassed ? theme.wire : theme.border;
}

void BlockItem::paint_title(QPainter& painter, const Theme& theme, double zoom) const {
    QRectF line = local_body().adjusted(26, 0, -6, 0);
    const int pixels = std::clamp(static_cast<int>(11 / zoom), 20, is_pill() ? 26 : 38);
    write(painter, line, Qt::AlignLeft, card_.title, pixel_font(pixels, QFont::DemiBold),
          theme.text);
}

void BlockItem::paint_frame(QPainter& painter, const Theme& theme) const {
    const QRectF body = local_body();
    const double radius = is_pill() ? body.height() / 2 : 7;
    QPainterPath outline;
    outline.addRoundedRect(body, radius, radius);
    painter.fillPath(outline, ground(theme));
    if (fill_ > 0) {
        painter.save();
        painter.setClipRect(
            QRectF(body.topLeft(), QSizeF(5 + (body.width() - 5) * fill_, body.height())),
            Qt::IntersectClip);
        painter.fillPath(outline, theme.tinted(1));
        painter.restore();
    }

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

    painter.strokePath(outline, QPen(edge(theme), isSelected() ? 2.2 : 1,
                                     card_.is_bypassed ? Qt::DashLine : Qt::SolidLine));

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
    const bool is_tinted = card_.tint > 0 || fill_ > 0;
    const QString& measured = fill_text_.isEmpty() ? card_.measured : fill_text_;
    const auto note = [&](QRectF& line, Qt::Alignment side, const QString& text) {
        write(painter, line, side, text, detail_font(), is_tinted ? theme.text : theme.muted);
    };
    if (is_pill()) {
        QRectF line = local_body().adjusted(26, 0, -12, 0);
        write(painter, line, Qt::AlignLeft, card_.title, title_font(), theme.text);
        if (!measured.isEmpty()) {
            note(line, Qt::AlignRight, measured);
            return;
        }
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
    write(painter, first, Qt::AlignRight, card_.badge, pixel_font(12, QFont::Bold),
          is_tinted ? theme.text : theme.accent);
    write(painter, first, Qt::AlignLeft, card_.title, title_font(), theme.text);
    if (QFontMetricsF(detail_font()).horizontalAdvance(card_.type) <= first.width()) {
        note(first, Qt::AlignRight, card_.type);
    }
    write(painter, second, Qt::AlignLeft, card_.branches.isEmpty() ? card_.settings : QString(),
          detail_font(), theme.text);
    for (qsizetype index = 0; index < card_.branches.size(); ++index) {
        painter.setPen(Qt::NoPen);
        painter.setBrush(theme.canvas);
        painter.drawRoundedRect(local_branch(index), 4, 4);
        QRectF chip = local_branch(index).adjusted(6, 0, -2, 0);
        write(painter, chip, Qt::AlignLeft, card_.branches[index], detail_font(), theme.text);
    }
    note(third, Qt::AlignRight, card_.parameters);
    note(third, Qt::AlignLeft, measured.isEmpty() ? card_.inferred : measured);

    if (!card_.origin.isEmpty()) {
        const QFont font = pixel_font(11, QFont::DemiBold);
        const double width = QFontMetricsF(font).horizontalAdvance(card_.origin) + 12;
        const QRectF tag(inside.right() - width, local_body().top() - origin_height + 5, width,
                         origin_height);
        painter.setPen(theme.accent);
        painter.setBrush(theme.card);
        painter.drawRoundedRect(tag, origin_height / 2, origin_height / 2);
        painter.setFont(font);
        painter.drawText(tag, Qt::AlignCenter, card_.origin);
    }

    const QRectF track(inside.left(), inside.bottom() - 8, inside.width(), 2);
    painter.fillRect(track, theme.canvas);
    painter.fillRect(QRectF(track.topLeft(), QSizeF(track.width() * card_.memory_share, 2)),
                     theme.accent);
}

void BlockItem::paint_callout(QPainter& painter, const Theme& theme) const {
    painter.setPen(edge(theme));
    painter.setBrush(theme.card);
    painter.drawRoundedRect(callout_, 5, 5);
    painter.setFont(detail_font());
    painter.drawText(callout_.adjusted(callout_padding, callout_padding, -callout_padding, 0),
                     Qt::TextWordWrap, card_.callout);
    painter.setPen(theme.accent);
    for (qsizetype index = 0; index < card_.fixes.size(); ++index) {
        const QRectF button = local_fix(index);
        painter.drawRoundedRect(button, 4, 4);
        painter.drawText(button, Qt::AlignCenter,
                         QFontMetricsF(detail_font())
                             .elidedText(card_.fixes[index], Qt::ElideMiddle, button.width() - 6));
    }
}

}  // namespace tidemark::ui
