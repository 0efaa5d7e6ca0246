#pragma once

#include <QPainterPath>
#include <span>

namespace tidemark::ui {

struct Route {
    QPainterPath path;
    /// Where the wire's label sits.
    QPointF label;

    bool operator==(const Route&) const = default;
};

/// A plain curve that leaves downwards and arrives from above.
Route direct_route(QPointF from, QPointF to);

/// That curve if it runs down and is clear, or else a way along a free lane beside the cards.
Route find_route(QPointF from, QPointF to, std::span<const QRectF> cards);

}  // namespace tidemark::ui
