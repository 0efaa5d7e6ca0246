#include "ui/charts/curve.h"

#include <algorithm>

namespace tidemark::ui {

namespace {

constexpr std::size_t run_length = 128;

}  // namespace

void Curve::add(QPointF point) {
    const std::size_t place = points_.size();
    if (place > 0 && point.x() == points_.back().x() + 1 && point.y() == points_.back().y()) {
        if (ends_level(place - 1)) {
            points_.back() = point;
            return;
        }
        level_ends_.push_back(place);
    }
    points_.push_back(point);
    if (place % run_length == 0) {
        runs_.push_back({place, place});
    }
    widen(runs_.back(), {place, place});
}

std::vector<QPointF> Curve::points() const {
    std::vector<QPointF> all;
    for (std::size_t place = 0; place < points_.size(); ++place) {
        while (ends_level(place) && all.back().x() + 1 < points_[place].x()) {
            all.push_back(all.back() + QPointF(1, 0));
        }
        all.push_back(points_[place]);
    }
    return all;
}

std::optional<QPointF> Curve::at(double x) const {
    if (points_.empty()) {
        return std::nullopt;
    }
    const std::size_t after =
        std::ranges::upper_bound(points_, x, {}, &QPointF::x) - points_.begin();
    return ends_level(after) ? QPointF(x, points_[after].y())
                             : points_[std::max<std::size_t>(after, 1) - 1];
}

std::vector<QPointF> Curve::outline(double from, double to, std::size_t columns) const {
    const auto place_of = [&](double x) -> std::size_t {
        return std::ranges::lower_bound(points_, x, {}, &QPointF::x) - points_.begin();
    };
    // One more on each side, so that the line runs to the chart's edges.
    const std::size_t begin = std::max<std::size_t>(place_of(from), 1) - 1;
    const std::size_t end = std::min(place_of(to) + 1, points_.size());
    std::size_t stride = std::max<std::size_t>((end - std::min(begin, end)) / columns, 1);
    // Long strides are made of whole runs, whose extremes are known.
    const std::size_t unit = stride >= run_length / 4 ? run_length : 1;
    stride = (stride + unit - 1) / unit * unit;

    std::vector<QPointF> kept;
    for (std::size_t first = begin / stride * stride; first < end; first += stride) {
        Extremes extremes{first, first};
        for (std::size_t place = first; place < std::min(first + stride, points_.size());
             place += unit) {
            widen(extremes, unit == 1 ? Extremes{place, place} : runs_[place / unit]);
        }
        kept.push_back(points_[std::min(extremes.low, extremes.high)]);
        if (extremes.low != extremes.high) {
            kept.push_back(points_[std::max(extremes.low, extremes.high)]);
        }
    }
    if (!kept.empty() && kept.back().x() < points_[end - 1].x()) {
        kept.push_back(points_[end - 1]);
    }
    return kept;
}

bool Curve::ends_level(std::size_t place) const {
    return std::ranges::binary_search(level_ends_, place);
}

void Curve::widen(Extremes& extremes, Extremes by) const {
    extremes.low = points_[by.low].y() < points_[extremes.low].y() ? by.low : extremes.low;
    extremes.high = points_[by.high].y() > points_[extremes.high].y() ? by.high : extremes.high;
}

}  // namespace tidemark::ui
