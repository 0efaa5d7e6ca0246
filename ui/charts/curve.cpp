#include "ui/charts/curve.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace tidemark::ui {

namespace {

/// The ends, and the lowest and the highest point in each stretch of that width. Stretches begin at
/// multiples of it, so an outline keeps still while points are added.
std::vector<QPointF> extremes_of(std::span<const QPointF> points, double width) {
    std::vector<QPointF> kept;
    const auto keep = [&](QPointF point) {
        if (kept.empty() || kept.back().x() < point.x()) {
            kept.push_back(point);
        }
    };
    for (auto first = points.begin(); first != points.end();) {
        const double limit = (std::floor(first->x() / width) + 1) * width;
        const auto end = std::ranges::lower_bound(first + 1, points.end(), limit, {}, &QPointF::x);
        const auto [low, high] = std::ranges::minmax_element(first, end, {}, &QPointF::y);
        keep(points.front());
        keep(*std::min(low, high));
        keep(*std::max(low, high));
        first = end;
    }
    if (!points.empty()) {
        keep(points.back());
    }
    return kept;
}

}  // namespace

void Curve::add(QPointF point) {
    if (points_.size() == capacity) {
        points_ = extremes_of(points_, 4 * (point.x() - points_.front().x()) / capacity);
    }
    points_.push_back(point);
    ++count_;
}

std::optional<QPointF> Curve::at(double x) const {
    const auto after = std::ranges::upper_bound(points_, x, {}, &QPointF::x);
    return points_.empty() ? std::nullopt
                           : std::optional(*(after == points_.begin() ? after : after - 1));
}

std::vector<QPointF> Curve::outline(double from, double to, std::size_t columns) const {
    const auto place_of = [&](double x) -> std::size_t {
        return std::ranges::lower_bound(points_, x, {}, &QPointF::x) - points_.begin();
    };
    // One more on each side, so that the line runs to the chart's edges.
    const std::size_t begin = std::max<std::size_t>(place_of(from), 1) - 1;
    const std::size_t end = std::min(place_of(to) + 1, points_.size());
    return extremes_of(std::span(points_).subspan(begin, end - begin),
                       (to - from) / static_cast<double>(columns));
}

}  // namespace tidemark::ui
