#pragma once

#include "engine/metrics/ranking.h"
#include "engine/metrics/tally.h"

namespace tidemark {

/// For samples that each have one class, or any number of labels. Its figures are scikit-learn's:
/// those of the second of two classes, and else the mean over classes or labels.
class ClassTally final : public Tally {
public:
    /// Without `ranks` it keeps a few numbers for each sample, and not one for each class; it then
    /// gives only the accuracy and the calibration.
    ClassTally(std::int64_t classes, bool ranks, Bytes share)
        : samples_(share), forecasts_(share), ranking_(ranks ? classes : 0, share) {}

    // One of these serves for all samples. What is negative in `actual` is left out.

    void add_class(GroupNumber group, std::span<const float> probabilities, std::int64_t predicted,
                   std::int64_t actual);
    /// A label is there if its value is above 0.5.
    void add_labels(GroupNumber group, std::span<const float> probabilities,
                    std::span<const float> predicted, std::span<const float> actual);

    void finish() override;
    Figures figures(const GroupWeights& weights, bool thorough) const override;
    std::int64_t cost() const override;
    void add_details(Report& report) const override;

private:
    struct Sums {
        GroupNumber group = 0;
        float decisions = 0;
        float right = 0;
        float squared_error = 0;
    };

    /// A probability, and whether what it was given to came about.
    struct Forecast {
        GroupNumber group = 0;
        float probability = 0;
        bool came_about = false;
    };

    struct Bin {
        double count = 0;
        double probabilities = 0;
        double events = 0;
    };

    bool is_binary() const { return !has_labels_ && ranking_.classes() == 2; }
    std::vector<Bin> calibrate(const GroupWeights& weights) const;
    void add_ranked(Figures& figures, const GroupWeights& weights) const;

    bool has_labels_ = false;
    SpooledVector<Sums> samples_;
    /// Of the second of two classes, of the likeliest of more, or of every label.
    SpooledVector<Forecast> forecasts_;
    Ranking ranking_;
};

}  // namespace tidemark
