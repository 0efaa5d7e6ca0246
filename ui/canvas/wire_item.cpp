#include "ui/canvas/wire_item.h"

#include <QGuiApplication>
#include <QPainter>
#include <QStyleOptionGraphicsItem>
#include <utility>

#include "ui/canvas/block_item.h"
#include "ui/theme/labels.h"
#include "ui/theme/theme.h"

namespace tidemark::ui {
namespace {

/// How wide a wire is to the mouse.
constexpr double grip = 10;

}  // namespace

WireItem::WireItem(Wire wire, QString label) : wire_(std::move(wire)), label_(std::move(label)) {
    setFlag(ItemIsSelectable);
}

void WireItem::set_label(QString label) {
    if (label != label_) {
        prepareGeometryChange();
        label_ = std::move(label);
        place_label();
    }
}

void WireItem::set_route(Route route) {
    if (route != route_) {
        prepareGeometryChange();
        route_ = std::move(route);
        place_label();
    }
}

void WireItem::set_highlighted(bool highlighted) {
    if (std::exchange(highlighted_, highlighted) != highlighted) {
        update();
    }
}

void WireItem::place_label() {
    label_rect_ = {0, 0, QFontMetricsF(pixel_font(11)).horizontalAdvance(label_) + 8, 15};
    label_rect_.moveCenter(route_.label);
}

QRectF WireItem::boundingRect() const {
    return route_.path.controlPointRect().adjusted(-grip, -grip, grip, grip) | label_rect_;
}

QPainterPath WireItem::shape() const {
    return QPainterPathStroker(QPen(Qt::black, grip)).createStroke(route_.path);
}

void WireItem::paint(QPainter* painter, const QStyleOptionGraphicsItem* /*option*/,
                     QWidget* /*widget*/) {
    const Theme& theme = Theme::of(QGuiApplication::palette());
    const double zoom =
        QStyleOptionGraphicsItem::levelOfDetailFromTransform(painter->worldTransform());
    // Far out, a hairline stays visible and is much quicker to draw.
    const QPen plain(theme.wire, BlockItem::shows_details(zoom) ? 1.3 : 0);
    painter->strokePath(route_.path, isSelected() || highlighted_
                                         ? QPen(theme.accent, highlighted_ ? 4 : 2.2)
                                         : plain);
    if (!label_.isEmpty() && BlockItem::shows_details(zoom)) {
        painter->fillRect(label_rect_, theme.canvas);
        painter->setFont(pixel_font(11));
        painter->setPen(isSelected() ? theme.accent : theme.muted);
        painter->drawText(label_rect_, Qt::AlignCenter, label_);
    }
}

}  // namespace tidemark::ui
