#pragma once

#include <QPointF>
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

namespace tidemark::ui {

/// The points of a series, in the order of their x. It holds no more than `capacity`: beyond that
/// it keeps the lowest and the highest of each stretch, so that no spike is lost.
class Curve {
public:
    static constexpr std::size_t capacity = 16'384;

    void add(QPointF point);
    /// How many were added.
    std::int64_t count() const { return count_; }
    const std::vector<QPointF>& points() const { return points_; }
    /// The last at or before `x`, or else the first.
    std::optional<QPointF> at(double x) const;

    /// What to draw between two x: the extremes of each of that many columns.
    std::vector<QPointF> outline(double from, double to, std::size_t columns) const;

private:
    std::vector<QPointF> points_;
    std::int64_t count_ = 0;
};

/// A moving average over a twentieth of the steps so far, which lags little while the loss falls
/// fast.
class SmoothedLoss {
public:
    void add(double loss) {
        steps_ += 1;
        value_ = std::lerp(value_, loss, 1 / std::min({steps_, 4 + steps_ / 20, 1000.0}));
    }
    double value() const { return value_; }

private:
    double steps_ = 0;
    double value_ = 0;
};

}  // namespace tidemark::ui
