#include "engine/metrics/class_tally.h"

#include <algorithm>
#include <cmath>

#include "engine/support/statistics.h"

namespace tidemark {

void ClassTally::add_class(GroupNumber group, std::span<const float> probabilities,
                           std::int64_t predicted, std::int64_t actual) {
    if (actual < 0) {
        return;
    }
    const std::int64_t classes = std::ssize(probabilities);
    Sums sums{group, 1, static_cast<float>(predicted == actual)};
    for (std::int64_t label = classes == 2 ? 1 : 0; label < classes; ++label) {
        const float error = probabilities[label] - static_cast<float>(label == actual);
        sums.squared_error += error * error;
    }
    samples_.push_back(sums);
    const std::int64_t foretold = classes == 2 ? 1 : predicted;
    forecasts_.push_back({group, probabilities[foretold], foretold == actual});
    for (std::int64_t label = 0; label < ranking_.classes(); ++label) {
        ranking_.add(label, group, probabilities[label], label == actual, label == predicted);
    }
}

void ClassTally::add_labels(GroupNumber group, std::span<const float> probabilities,
                            std::span<const float> predicted, std::span<const float> actual) {
    has_labels_ = true;
    Sums sums{group};
    for (std::int64_t label = 0; label < std::ssize(actual); ++label) {
        if (actual[label] < 0) {
            continue;
        }
        const bool is_there = actual[label] > 0.5f;
        const bool is_predicted = predicted[label] > 0.5f;
        const float error = probabilities[label] - static_cast<float>(is_there);
        sums.decisions += 1;
        sums.right += static_cast<float>(is_there == is_predicted);
        sums.squared_error += error * error;
        if (ranking_.classes() > 0) {
            forecasts_.push_back({group, probabilities[label], is_there});
            ranking_.add(label, group, probabilities[label], is_there, is_predicted);
        }
    }
    samples_.push_back(sums);
}

void ClassTally::finish() {
    ranking_.sort();
}

Figures ClassTally::figures(const GroupWeights& weights, bool thorough) const {
    double decisions = 0;
    double right = 0;
    double squared_error = 0;
    samples_.for_each([&](const Sums& sums) {
        const double weight = weights[sums.group];
        decisions += weight * sums.decisions;
        right += weight * sums.right;
        squared_error += weight * sums.squared_error;
    });
    Figures found{{"accuracy", right / decisions}, {"brier", squared_error / decisions}};
    if (!forecasts_.empty() && (thorough || !has_labels_)) {
        FiniteMean gap;
        for (const Bin& bin : calibrate(weights)) {
            gap.add(std::abs(bin.probabilities - bin.events) / bin.count, bin.count);
        }
        found.push_back({"ece", gap.value()});
    }
    if (thorough && ranking_.classes() > 0) {
        add_ranked(found, weights);
    }
    return found;
}

void ClassTally::add_ranked(Figures& figures, const GroupWeights& weights) const {
    FiniteMean recall;
    FiniteMean f1;
    FiniteMean roc_auc;
    FiniteMean average_precision;
    Ranking::Summary last;
    for (std::int64_t label = 0; label < ranking_.classes(); ++label) {
        last = ranking_.summarize(label, weights);
        recall.add(last.recall());
        if (!is_binary() || label == 1) {
            f1.add(last.f1());
            roc_auc.add(last.roc_auc);
            average_precision.add(last.average_precision);
        }
    }
    if (!has_labels_) {
        figures.push_back({"balanced_accuracy", recall.value()});
    }
    if (is_binary()) {
        const double predicted = std::max(last.true_positives + last.false_positives, 1.0);
        figures.insert(figures.end(),
                       {{"precision", last.true_positives / predicted}, {"recall", last.recall()}});
    }
    figures.insert(figures.end(), {{"f1", f1.value()},
                                   {"roc_auc", roc_auc.value()},
                                   {"average_precision", average_precision.value()}});
}

std::int64_t ClassTally::cost() const {
    return std::max<std::int64_t>(samples_.size() * (2 + ranking_.classes()) + forecasts_.size(),
                                  1);
}

std::vector<ClassTally::Bin> ClassTally::calibrate(const GroupWeights& weights) const {
    std::vector<Bin> bins(10);
    forecasts_.for_each([&](const Forecast& forecast) {
        const double probability = forecast.probability;
        const double weight = weights[forecast.group];
        // A bin holds its upper edge, and the first holds 0.
        Bin& bin =
            bins[probability > 0 ? static_cast<std::size_t>(std::ceil(10 * probability)) - 1 : 0];
        bin.count += weight;
        bin.probabilities += weight * probability;
        bin.events += forecast.came_about ? weight : 0;
    });
    return bins;
}

void ClassTally::add_details(Report& report) const {
    constexpr std::int64_t max_drawn_classes = 100;
    constexpr std::int64_t max_points = 500;
    for (const auto [count, probabilities, events] : calibrate({})) {
        if (count > 0) {
            report.calibration.push_back(
                {std::llround(count), probabilities / count, events / count});
        }
    }
    for (std::int64_t label = is_binary() ? 1 : 0; label < ranking_.classes(); ++label) {
        const Ranking::Summary summary = ranking_.summarize(label, {});
        if (std::isnan(summary.roc_auc)) {
            continue;
        }
        report.curves.push_back({label, summary.roc_auc, summary.average_precision});
        if (ranking_.classes() <= max_drawn_classes) {
            const Curve curve = ranking_.curve(label);
            report.curves.back().points = thinned(curve, max_points);
            if (is_binary()) {
                report.best_threshold = threshold_of_best_f1(curve);
            }
        }
    }
}

}  // namespace tidemark
