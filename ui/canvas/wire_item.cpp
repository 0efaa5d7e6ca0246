#include "ui/canvas/wire_item.h"

#include <QGuiApplication>
#include <QPainter>
#include <utility>

#include "ui/theme/text.h"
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
    label_ = std::move(label);
    set_route(route_);
}

void WireItem::set_route(Route route) {
    prepareGeometryChange();
    route_ = std::move(route);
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
    painter->strokePath(route_.path,
                        isSelected() ? QPen(theme.accent, 2.2) : QPen(theme.wire, 1.3));
    if (!label_.isEmpty()) {
        painter->fillRect(label_rect_, theme.canvas);
        painter->setFont(pixel_font(11));
        painter->setPen(isSelected() ? theme.accent : theme.muted);
        painter->drawText(label_rect_, Qt::AlignCenter, label_);
    }
}

}  // namespace tidemark::ui
