#pragma once

#include "engine/metrics/report.h"
#include "engine/metrics/resample.h"
#include "engine/support/spooled_vector.h"

namespace tidemark {

using Curve = SpooledVector<CurvePoint>;

/// For each class, the samples in the order of their scores.
class Ranking {
public:
    struct Summary {
        double positives = 0;
        double negatives = 0;
        /// By the model's own decisions.
        double true_positives = 0;
        double false_positives = 0;
        /// Both NaN unless there are positives and negatives.
        double roc_auc = 0;
        double average_precision = 0;

        double recall() const { return true_positives / positives; }
        double f1() const {
            return 2 * true_positives / (positives + true_positives + false_positives);
        }
    };

    /// `share` is a data_share().
    Ranking(std::int64_t classes, Bytes share) : entries_(share), starts_(classes + 1) {}

    std::int64_t classes() const { return std::ssize(starts_) - 1; }

    void add(std::int64_t label, GroupNumber group, float score, bool is_positive,
             bool is_predicted);
    /// Once all are added, and once, before any of the rest.
    void sort();

    Summary summarize(std::int64_t label, const GroupWeights& weights) const;
    /// At each different score, after a first point at which nothing is positive.
    Curve curve(std::int64_t label) const;

private:
    struct Entry {
        float score;
        GroupNumber group;
        std::uint32_t label : 30;
        bool is_positive : 1;
        bool is_predicted : 1;
    };

    /// Calls `end_tie(score)` after the entries of each score.
    template <class Visit, class EndTie>
    void walk(std::int64_t label, const Visit& visit, const EndTie& end_tie) const;

    SpooledVector<Entry> entries_;
    /// Of each class's entries. Until they are sorted, how many the class before it has.
    std::vector<std::int64_t> starts_;
};

/// About that many of a curve's points, equally far apart along its ROC and precision-recall paths.
std::vector<CurvePoint> thinned(const Curve& curve, std::int64_t max);

/// Halfway between the two scores at which F1 is highest.
double threshold_of_best_f1(const Curve& curve);

}  // namespace tidemark
