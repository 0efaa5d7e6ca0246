#include "engine/metrics/class_tally.h"

#include <algorithm>
#include <cmath>

#include "engine/support/statistics.h"

namespace tidemark {

void ClassTally::add_class(std::span<const float> probabilities, std::int64_t predicted,
                           std::int64_t actual) {
    const auto sample = static_cast<std::int32_t>(samples_.size());
    Sums& sums = samples_.emplace_back();
    if (actual < 0) {
        return;
    }
    const std::int64_t classes = std::ssize(probabilities);
    sums = {1, static_cast<float>(predicted == actual)};
    for (std::int64_t label = classes == 2 ? 1 : 0; label < classes; ++label) {
        const float error = probabilities[label] - static_cast<float>(label == actual);
        sums.squared_error += error * error;
    }
    const std::int64_t foretold = classes == 2 ? 1 : predicted;
    forecasts_.push_back({sample, probabilities[foretold], foretold == actual});
    for (std::int64_t label = 0; label < std::ssize(rankings_); ++label) {
        rankings_[label].add(sample, probabilities[label], label == actual, label == predicted);
    }
}

void ClassTally::add_labels(std::span<const float> probabilities, std::span<const float> predicted,
                            std::span<const float> actual) {
    has_labels_ = true;
    const auto sample = static_cast<std::int32_t>(samples_.size());
    Sums& sums = samples_.emplace_back();
    for (std::size_t label = 0; label < actual.size(); ++label) {
        if (actual[label] < 0) {
            continue;
        }
        const bool is_there = actual[label] > 0.5f;
        const bool is_predicted = predicted[label] > 0.5f;
        const float error = probabilities[label] - static_cast<float>(is_there);
        sums.decisions += 1;
        sums.right += static_cast<float>(is_there == is_predicted);
        sums.squared_error += error * error;
        if (!rankings_.empty()) {
            forecasts_.push_back({sample, probabilities[label], is_there});
            rankings_[label].add(sample, probabilities[label], is_there, is_predicted);
        }
    }
}

void ClassTally::finish() {
    std::ranges::for_each(rankings_, &Ranking::sort);
}

Figures ClassTally::figures(SampleWeights weights, bool thorough) const {
    double decisions = 0;
    double right = 0;
    double squared_error = 0;
    for (std::size_t sample = 0; sample < samples_.size(); ++sample) {
        const double weight = weights[sample];
        decisions += weight * samples_[sample].decisions;
        right += weight * samples_[sample].right;
        squared_error += weight * samples_[sample].squared_error;
    }
    Figures found{{"accuracy", right / decisions}, {"brier", squared_error / decisions}};
    if (!forecasts_.empty() && (thorough || !has_labels_)) {
        FiniteMean gap;
        for (const Bin& bin : calibrate(weights)) {
            gap.add(std::abs(bin.probabilities - bin.events) / bin.count, bin.count);
        }
        found.push_back({"ece", gap.value()});
    }
    if (thorough && !rankings_.empty()) {
        add_ranked(found, weights);
    }
    return found;
}

void ClassTally::add_ranked(Figures& figures, SampleWeights weights) const {
    FiniteMean recall;
    FiniteMean f1;
    FiniteMean roc_auc;
    FiniteMean average_precision;
    Ranking::Summary last;
    for (const Ranking& ranking : rankings_) {
        last = ranking.summarize(weights);
        recall.add(last.recall());
        if (!is_binary() || &ranking == &rankings_.back()) {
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
    return std::ssize(samples_) * (2 + std::ssize(rankings_)) + std::ssize(forecasts_);
}

std::vector<ClassTally::Bin> ClassTally::calibrate(SampleWeights weights) const {
    std::vector<Bin> bins(10);
    for (const auto [sample, probability, came_about] : forecasts_) {
        // A bin holds its upper edge, and the first holds 0.
        const double edge = probability > 0 ? std::ceil(10 * double{probability}) : 1;
        Bin& bin = bins[static_cast<std::size_t>(edge) - 1];
        bin.count += weights[sample];
        bin.probabilities += weights[sample] * double{probability};
        bin.events += came_about ? weights[sample] : 0;
    }
    return bins;
}

void ClassTally::add_details(Report& report) const {
    constexpr std::size_t max_drawn_classes = 100;
    constexpr std::size_t max_points = 500;
    const std::vector<std::int32_t> once(samples_.size(), 1);
    for (const auto [count, probabilities, events] : calibrate(once)) {
        if (count > 0) {
            report.calibration.push_back(
                {std::llround(count), probabilities / count, events / count});
        }
    }
    for (std::int64_t label = is_binary() ? 1 : 0; label < std::ssize(rankings_); ++label) {
        const Ranking::Summary summary = rankings_[label].summarize(once);
        if (std::isnan(summary.roc_auc)) {
            continue;
        }
        report.curves.push_back({label, summary.roc_auc, summary.average_precision});
        if (rankings_.size() <= max_drawn_classes) {
            const std::vector<CurvePoint> curve = rankings_[label].curve();
            report.curves.back().points = thinned(curve, max_points);
            if (is_binary()) {
                report.best_threshold = threshold_of_best_f1(curve);
            }
        }
    }
}

}  // namespace tidemark
