#pragma once

#include <QPainterPath>
#include <vector>

namespace tidemark::ui {

struct Route {
    QPainterPath path;
    /// Where the wire's label sits.
    QPointF label;

    bool operator==(const Route&) const = default;
};

/// A plain curve that leaves downwards and arrives from above.
Route direct_route(QPointF from, QPointF to);

/// Leads wires around cards.
class Router {
public:
    explicit Router(std::vector<QRectF> cards);

    /// The plain curve if it runs down and is clear, or else a way along a free lane beside the
    /// cards.
    Route route(QPointF from, QPointF to) const;

private:
    /// From the top down, so that a wire meets only those at its own heights.
    std::vector<QRectF> cards_;
    double tallest_ = 0;
};

}  // namespace tidemark::ui
