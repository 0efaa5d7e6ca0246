#include "ui/canvas/routing.h"

#include <QLineF>
#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

namespace tidemark::ui {
namespace {

/// How far a wire runs straight out of a port before it turns.
constexpr double stub = 20;
constexpr double clearance = 22;
constexpr double corner_radius = 10;

bool is_clear(const QRectF& area, std::span<const QRectF> cards) {
    return std::ranges::none_of(cards, [&](const QRectF& card) { return card.intersects(area); });
}

/// The x at which to pass from one height to another with the least detour.
double find_lane(QPointF from, QPointF to, std::span<const QRectF> cards) {
    const auto [top, bottom] = std::minmax({from.y(), to.y()});
    std::vector lanes{(from.x() + to.x()) / 2, from.x(), to.x()};
    for (const QRectF& card : cards) {
        if (card.top() < bottom && card.bottom() > top) {
            lanes.insert(lanes.end(), {card.left() - clearance, card.right() + clearance});
        }
    }
    std::ranges::stable_sort(lanes, {}, [&](double x) {
        return std::round(std::abs(x - from.x()) + std::abs(x - to.x()));
    });
    const QSizeF room(clearance, bottom - top);
    const auto lane = std::ranges::find_if(lanes, [&, y = top](double x) {
        return is_clear(QRectF(QPointF(x - clearance / 2, y), room), cards);
    });
    return lane == lanes.end() ? lanes.front() : *lane;
}

QPainterPath rounded(std::vector<QPointF> points) {
    points.erase(std::ranges::unique(points).begin(), points.end());
    QPainterPath path(points.front());
    for (std::size_t corner = 1; corner + 1 < points.size(); ++corner) {
        const auto towards = [&](QPointF other) {
            const QLineF side(points[corner], other);
            return side.pointAt(std::min(0.5, corner_radius / side.length()));
        };
        path.lineTo(towards(points[corner - 1]));
        path.quadTo(points[corner], towards(points[corner + 1]));
    }
    path.lineTo(points.back());
    return path;
}

}  // namespace

Route direct_route(QPointF from, QPointF to) {
    const QPointF pull(0, std::max(std::abs(to.y() - from.y()) / 2, stub));
    QPainterPath path(from);
    path.cubicTo(from + pull, to - pull, to);
    return {path, (from + to) / 2};
}

Router::Router(std::vector<QRectF> cards) : cards_(std::move(cards)) {
    std::ranges::stable_sort(cards_, {}, &QRectF::top);
    for (const QRectF& card : cards_) {
        tallest_ = std::max(tallest_, card.height());
    }
}

Route Router::route(QPointF from, QPointF to) const {
    const auto first_below = [this](double y) {
        return std::ranges::lower_bound(cards_, y, {}, &QRectF::top);
    };
    const std::span cards(first_below(std::min(from.y(), to.y()) - stub - tallest_),
                          first_below(std::max(from.y(), to.y()) + stub));
    if (to.y() > from.y() &&
        is_clear(QRectF(from, to).normalized().adjusted(-1, 1, 1, -1), cards)) {
        return direct_route(from, to);
    }
    const QPointF out = from + QPointF(0, stub);
    const QPointF in = to - QPointF(0, stub);
    const double lane = find_lane(out, in, cards);
    // A skip that runs straight down has its label halfway, clear of the wire that it parts from.
    const QPointF label = std::abs(lane - out.x()) < clearance
                              ? QPointF(lane, (out.y() + in.y()) / 2)
                              : QPointF(std::lerp(out.x(), lane, 0.62), out.y());
    return {rounded({from, out, {lane, out.y()}, {lane, in.y()}, in, to}), label};
}

}  // namespace tidemark::ui
