#pragma once

#include <QPointF>
#include <deque>
#include <optional>
#include <vector>

namespace tidemark::ui {

/// The points of a series, in the order of their x. However many there are, an outline of them is
/// quick to take.
class Curve {
public:
    void add(QPointF point);
    /// Every one that was added.
    std::vector<QPointF> points() const;
    /// The last at or before a whole `x`, or else the first.
    std::optional<QPointF> at(double x) const;

    /// What to draw between two x: every point if they are few, or else the lowest and the highest
    /// of each of about `columns` runs, so that no spike is lost.
    std::vector<QPointF> outline(double from, double to, std::size_t columns) const;

private:
    /// The places of the lowest and highest points of a run.
    struct Extremes {
        std::size_t low = 0;
        std::size_t high = 0;
    };

    bool ends_level(std::size_t place) const;
    void widen(Extremes& extremes, Extremes by) const;

    /// A deque grows without ever copying itself.
    std::deque<QPointF> points_;
    /// Most series stay level for a whole run. Of a level stretch of consecutive steps only the
    /// ends are kept, and these are the places of the later ones.
    std::vector<std::size_t> level_ends_;
    /// Of each run of `run_length` points.
    std::deque<Extremes> runs_;
};

}  // namespace tidemark::ui
