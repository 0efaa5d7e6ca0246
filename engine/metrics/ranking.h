#pragma once

#include "engine/metrics/report.h"

namespace tidemark {

/// The samples in the order of their scores for one class.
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

    void add(std::int64_t sample, float score, bool is_positive, bool is_predicted);
    /// Once all are added, and before any of the rest.
    void sort();

    Summary summarize(SampleWeights weights) const;
    /// At each different score, after a first point at which nothing is positive.
    std::vector<CurvePoint> curve() const;

private:
    struct Entry {
        float score;
        std::uint32_t sample : 30;
        bool is_positive : 1;
        bool is_predicted : 1;
    };

    bool ends_tie(std::size_t place) const {
        return place + 1 == entries_.size() || entries_[place + 1].score != entries_[place].score;
    }

    std::vector<Entry> entries_;
};

/// About that many of a curve's points, equally far apart along its ROC and precision-recall paths.
std::vector<CurvePoint> thinned(const std::vector<CurvePoint>& curve, std::size_t max);

/// Halfway between the two scores at which F1 is highest.
double threshold_of_best_f1(const std::vector<CurvePoint>& curve);

}  // namespace tidemark
