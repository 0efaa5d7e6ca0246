#include "engine/metrics/ranking.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace tidemark {

void Ranking::add(std::int64_t label, GroupNumber group, float score, bool is_positive,
                  bool is_predicted) {
    // NaN has no place in an order.
    entries_.push_back({std::isnan(score) ? 0 : score, group, static_cast<std::uint32_t>(label),
                        is_positive, is_predicted});
    ++starts_.at(label + 1);
}

void Ranking::sort() {
    entries_.sort([](const Entry& entry) {
        return std::pair<std::uint32_t, float>(entry.label, -entry.score);
    });
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
}

template <class Visit, class EndTie>
void Ranking::walk(std::int64_t label, const Visit& visit, const EndTie& end_tie) const {
    if (starts_[label] == starts_[label + 1]) {
        return;
    }
    float score = entries_[starts_[label]].score;
    entries_.for_each(starts_[label], starts_[label + 1], [&](const Entry& entry) {
        if (entry.score != score) {
            end_tie(score);
            score = entry.score;
        }
        visit(entry);
    });
    end_tie(score);
}

Ranking::Summary Ranking::summarize(std::int64_t label, const GroupWeights& weights) const {
    std::int64_t positives = 0;
    std::int64_t all = 0;
    std::int64_t hits = 0;
    std::int64_t predicted = 0;
    // Of the scores above the present one.
    std::int64_t former_positives = 0;
    std::int64_t former_all = 0;
    double twice_area = 0;
    double precisions = 0;
    const auto count = [&](const Entry& entry) {
        const std::int64_t weight = weights[entry.group];
        all += weight;
        positives += entry.is_positive ? weight : 0;
        predicted += entry.is_predicted ? weight : 0;
        hits += entry.is_positive && entry.is_predicted ? weight : 0;
    };
    walk(label, count, [&](float /*score*/) {
        const std::int64_t gained = positives - former_positives;
        twice_area +=
            static_cast<double>((all - former_all - gained) * (positives + former_positives));
        precisions += static_cast<double>(gained * positives) /
                      static_cast<double>(std::max<std::int64_t>(all, 1));
        former_positives = positives;
        former_all = all;
    });
    Summary found{static_cast<double>(positives), static_cast<double>(all - positives),
                  static_cast<double>(hits), static_cast<double>(predicted - hits)};
    const double divisor = positives > 0 && positives < all
                               ? found.positives
                               : std::numeric_limits<double>::quiet_NaN();
    found.roc_auc = twice_area / 2 / divisor / found.negatives;
    found.average_precision = precisions / divisor;
    return found;
}

Curve Ranking::curve(std::int64_t label) const {
    const Summary whole = summarize(label, {});
    Curve points(entries_.share());
    points.push_back({.threshold = std::numeric_limits<double>::infinity()});
    double hits = 0;
    double all = 0;
    const auto count = [&](const Entry& entry) {
        hits += entry.is_positive ? 1 : 0;
        ++all;
    };
    walk(label, count, [&](float score) {
        points.push_back(
            {score, (all - hits) / whole.negatives, hits / whole.positives, hits / all});
    });
    return points;
}

std::vector<CurvePoint> thinned(const Curve& curve, std::int64_t max) {
    const double gap = curve.size() <= max ? 0 : 3 / static_cast<double>(max);
    std::vector kept{curve.front()};
    for (std::int64_t place = 1; place < curve.size(); ++place) {
        const CurvePoint point = curve[place];
        const CurvePoint& last = kept.back();
        if (place + 1 == curve.size() || (point.false_positive_rate - last.false_positive_rate) +
                                                 (point.recall - last.recall) +
                                                 std::abs(point.precision - last.precision) >=
                                             gap) {
            kept.push_back(point);
        }
    }
    return kept;
}

double threshold_of_best_f1(const Curve& curve) {
    auto best = std::ranges::max_element(curve, {}, [](const CurvePoint& point) {
        return point.recall > 0 ? 1 / (1 / point.recall + 1 / point.precision) : 0;
    });
    const double above = (*best).threshold;
    return (above + (++best == curve.end() ? 0 : (*best).threshold)) / 2;
}

}  // namespace tidemark
