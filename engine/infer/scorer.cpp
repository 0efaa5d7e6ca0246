#include "engine/infer/scorer.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace tidemark {

namespace {

/// A position that is left out is negative in every channel, and stays so.
Tensor classes_of(const Tensor& one_hot) {
    Tensor classes = highest_channels(one_hot);
    std::ranges::transform(classes.floats(), one_hot.floats(), classes.floats().begin(),
                           [](float label, float first) { return first < 0 ? -1 : label; });
    return classes;
}

}  // namespace

void Scorer::add(const Inference& sample) {
    const Shape& shape = sample.output.shape();
    const double compared_before = compared_;
    has_positions_ = has_positions_ || element_count(shape) > shape.front();
    Mistake mistake;
    if (postprocessor_.targets == Targets::values) {
        mistake = compare_values(sample);
    } else if (postprocessor_.picks_one(shape)) {
        mistake = compare_classes(sample, postprocessor_.labels(sample.output), sample.target);
    } else if (sample.is_one_hot) {
        // Label by label, a model that names no class at all would be right about most of them.
        mistake =
            compare_classes(sample, highest_channels(sample.output), classes_of(sample.target));
    } else {
        mistake = compare_labels(sample);
    }
    samples_ += compared_ > compared_before ? 1 : 0;
    if (mistake.score > 0) {
        mistakes_.insert(
            std::ranges::upper_bound(mistakes_, mistake.score, std::greater<>{}, &Mistake::score),
            mistake);
        mistakes_.resize(std::min(mistakes_.size(), max_mistakes));
    }
}

Mistake Scorer::compare_classes(const Inference& sample, const Tensor& labels,
                                const Tensor& truth) {
    const std::int64_t classes = std::max<std::int64_t>(sample.output.shape().front(), 2);
    if (overlaps_.empty() && classes <= max_confused_classes) {
        confusion_.assign(classes, std::vector<std::int64_t>(classes));
    }
    overlaps_.resize(classes);
    has_background_ = true;
    const std::int64_t positions = std::ssize(labels.floats());
    Mistake mistake{sample.index};
    double scored = 0;
    double wrong = 0;
    for (std::int64_t position = 0; position < positions; ++position) {
        // Rounded, because a target may be a probability, or have been joined from tiles.
        const std::int64_t actual = std::llrint(truth.floats()[position]);
        if (truth.floats()[position] < 0) {
            continue;
        }
        scored += 1;
        const auto predicted = static_cast<std::int64_t>(labels.floats()[position]);
        ++overlaps_.at(actual).both;
        ++overlaps_[predicted].both;
        overlaps_[actual].shared += actual == predicted ? 1 : 0;
        wrong += actual == predicted ? 0 : 1;
        if (!confusion_.empty()) {
            ++confusion_[actual][predicted];
        }
        if (positions == 1 && actual != predicted) {
            mistake = {sample.index, actual, predicted, postprocessor_.confidence(sample.output)};
        }
    }
    compared_ += scored;
    wrong_ += wrong;
    mistake.score = positions == 1 ? mistake.score : ops::sums::mean(wrong, scored);
    return mistake;
}

Mistake Scorer::compare_labels(const Inference& sample) {
    const std::span logits = sample.output.floats();
    overlaps_.resize(sample.output.shape().front());
    double scored = 0;
    double wrong = 0;
    for (std::size_t place = 0; place < logits.size(); ++place) {
        if (sample.target.floats()[place] < 0) {
            continue;
        }
        scored += 1;
        const int predicted = logits[place] > 0 ? 1 : 0;
        const int actual = sample.target.floats()[place] > 0.5f ? 1 : 0;
        Overlap& overlap = overlaps_[place / (logits.size() / overlaps_.size())];
        overlap.shared += std::min(predicted, actual);
        overlap.both += predicted + actual;
        wrong += std::abs(predicted - actual);
    }
    compared_ += scored;
    wrong_ += wrong;
    return {.index = sample.index, .score = ops::sums::mean(wrong, scored)};
}

Mistake Scorer::compare_values(const Inference& sample) {
    const std::span values = sample.output.floats();
    double error = 0;
    for (std::size_t place = 0; place < values.size(); ++place) {
        // The mean cancels, so it costs no digits however large it is.
        const double unit =
            sample.deviations.empty()
                ? 1
                : sample.deviations[place * sample.deviations.size() / values.size()];
        error += unit * std::abs(double{values[place]} - sample.target.floats()[place]);
    }
    compared_ += static_cast<double>(values.size());
    wrong_ += error;
    return {.index = sample.index, .score = error / static_cast<double>(values.size())};
}

Metrics Scorer::metrics(double loss) const {
    Metrics found{.loss = loss, .samples = samples_};
    if (samples_ == 0) {
        return found;
    }
    if (postprocessor_.targets == Targets::values) {
        found.mae = wrong_ / compared_;
        return found;
    }
    found.accuracy = (compared_ - wrong_) / compared_;
    double sum = 0;
    int counted = 0;
    for (const Overlap& overlap :
         has_positions_ ? std::span(overlaps_) : std::span<const Overlap>()) {
        const bool is_background = has_background_ && found.dice_by_class.empty();
        found.dice_by_class.push_back(overlap.both == 0 ? std::numeric_limits<double>::quiet_NaN()
                                                        : 2 * static_cast<double>(overlap.shared) /
                                                              static_cast<double>(overlap.both));
        if (overlap.both > 0 && !is_background) {
            sum += found.dice_by_class.back();
            found.dice = sum / ++counted;
        }
    }
    return found;
}

}  // namespace tidemark
