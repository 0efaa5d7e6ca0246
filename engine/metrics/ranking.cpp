#include "engine/metrics/ranking.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

namespace tidemark {

void Ranking::add(std::int64_t sample, float score, bool is_positive, bool is_predicted) {
    // NaN has no place in an order.
    entries_.push_back({std::isnan(score) ? 0 : score, static_cast<std::uint32_t>(sample),
                        is_positive, is_predicted});
}

void Ranking::sort() {
    std::ranges::sort(entries_, std::greater{}, &Entry::score);
}

Ranking::Summary Ranking::summarize(SampleWeights weights) const {
    std::int64_t positives = 0;
    std::int64_t all = 0;
    std::int64_t hits = 0;
    std::int64_t predicted = 0;
    // Of the scores above the present one.
    std::int64_t former_positives = 0;
    std::int64_t former_all = 0;
    double twice_area = 0;
    double precisions = 0;
    for (std::size_t place = 0; place < entries_.size(); ++place) {
        const Entry entry = entries_[place];
        const std::int64_t weight = weights[entry.sample];
        all += weight;
        positives += entry.is_positive ? weight : 0;
        predicted += entry.is_predicted ? weight : 0;
        hits += entry.is_positive && entry.is_predicted ? weight : 0;
        if (ends_tie(place)) {
            const std::int64_t gained = positives - former_positives;
            twice_area +=
                static_cast<double>((all - former_all - gained) * (positives + former_positives));
            precisions += static_cast<double>(gained * positives) /
                          static_cast<double>(std::max<std::int64_t>(all, 1));
            former_positives = positives;
            former_all = all;
        }
    }
    Summary found{static_cast<double>(positives), static_cast<double>(all - positives),
                  static_cast<double>(hits), static_cast<double>(predicted - hits)};
    const double divisor = positives > 0 && positives < all
                               ? found.positives
                               : std::numeric_limits<double>::quiet_NaN();
    found.roc_auc = twice_area / 2 / divisor / found.negatives;
    found.average_precision = precisions / divisor;
    return found;
}

std::vector<CurvePoint> Ranking::curve() const {
    const auto positives = static_cast<double>(
        std::ranges::count_if(entries_, [](const Entry& entry) { return entry.is_positive; }));
    const double negatives = static_cast<double>(entries_.size()) - positives;
    std::vector<CurvePoint> points{{.threshold = std::numeric_limits<double>::infinity()}};
    double hits = 0;
    for (std::size_t place = 0; place < entries_.size(); ++place) {
        hits += entries_[place].is_positive ? 1 : 0;
        if (const auto all = static_cast<double>(place + 1); ends_tie(place)) {
            points.push_back(
                {entries_[place].score, (all - hits) / negatives, hits / positives, hits / all});
        }
    }
    return points;
}

std::vector<CurvePoint> thinned(const std::vector<CurvePoint>& curve, std::size_t max) {
    if (curve.size() <= max) {
        return curve;
    }
    const double gap = 3 / static_cast<double>(max);
    std::vector kept{curve.front()};
    for (const CurvePoint& point : curve) {
        const CurvePoint& last = kept.back();
        if (point.false_positive_rate - last.false_positive_rate + point.recall - last.recall +
                    std::abs(point.precision - last.precision) >=
                gap ||
            &point == &curve.back()) {
            kept.push_back(point);
        }
    }
    return kept;
}

double threshold_of_best_f1(const std::vector<CurvePoint>& curve) {
    const auto best = std::ranges::max_element(curve, {}, [](const CurvePoint& point) {
        return point.recall > 0 ? 1 / (1 / point.recall + 1 / point.precision) : 0;
    });
    return (best->threshold + (best + 1 == curve.end() ? 0 : best[1].threshold)) / 2;
}

}  // namespace tidemark
