#include "ui/canvas/overview.h"

#include "engine/blocks/catalogue.h"
#include "ui/document/layout.h"
#include "ui/theme/labels.h"
#include "ui/theme/text.h"
#include "ui/theme/theme.h"

namespace tidemark::ui {

QTransform fitting(const QRectF& area, const QRectF& room) {
    const double scale = std::min(room.width() / area.width(), room.height() / area.height());
    return QTransform::fromTranslate(room.center().x(), room.center().y())
        .scale(scale, scale)
        .translate(-area.center().x(), -area.center().y());
}

void draw_overview(QPainter& painter, const Graph& list, const QTransform& to_device,
                   const Theme& theme) {
    std::map<std::string_view, QRectF> boxes;
    for (const Node& node : list.nodes) {
        boxes[node.id] = to_device.mapRect(rect_of(node));
    }
    const double stub = to_device.m11() * row_gap / 2;
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(QPen(theme.wire, 0));
    for (const Node& node : list.nodes) {
        for (const std::string& source : node.sources) {
            if (const auto above = boxes.find(source); above != boxes.end()) {
                const QRectF& box = boxes.at(node.id);
                const QPointF from(above->second.center().x(), above->second.bottom());
                const QPointF to(box.center().x(), box.top());
                // A wire that climbs to the next column does so between the two.
                const double lane = to.y() > from.y() ? from.x() : box.left() - 1.5 * stub;
                painter.drawPolyline(QPolygonF({from,
                                                {from.x(), from.y() + stub},
                                                {lane, from.y() + stub},
                                                {lane, to.y() - stub},
                                                {to.x(), to.y() - stub},
                                                to}));
            }
        }
    }
    const bool has_room_for_ids = to_device.m11() > 0.24;
    painter.setFont(pixel_font(9));
    for (const Node& node : list.nodes) {
        const Block* block = find_block(node.type);
        const QColor color = theme.color_of(block == nullptr ? BlockKind::terminal : block->kind);
        const QRectF box = boxes.at(node.id).adjusted(0, has_room_for_ids ? -1.5 : 0, 0,
                                                      has_room_for_ids ? 1.5 : 0);
        painter.setPen(QPen(color, 1));
        painter.setBrush(has_room_for_ids ? theme.card : color);
        painter.drawRoundedRect(box, stub / 2, stub / 2);
        if (has_room_for_ids) {
            painter.setPen(theme.text);
            painter.drawText(box, Qt::AlignCenter,
                             painter.fontMetrics().elidedText(qt(node.id), Qt::ElideRight,
                                                              static_cast<int>(box.width())));
        }
    }
}

}  // namespace tidemark::ui
