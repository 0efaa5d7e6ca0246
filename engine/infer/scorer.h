#pragma once

#include "engine/infer/inference.h"
#include "engine/infer/postprocessor.h"
#include "engine/runtime/reports.h"

namespace tidemark {

struct Mistake {
    /// Within its split.
    std::int64_t index = 0;
    /// The classes' numbers where a sample has one class; else -1.
    std::int64_t actual = -1;
    std::int64_t predicted = -1;
    /// How bad it is: the probability given to the wrong class, the share of wrong positions or
    /// labels, or the mean absolute error.
    double score = 0;
};

/// Counts by true class, and within that by predicted class.
using Confusion = std::vector<std::vector<std::int64_t>>;

/// Compares outputs with their targets, a sample at a time. It leaves out each position whose
/// class is negative, and does not count a sample that has no other.
class Scorer {
public:
    static constexpr std::size_t max_mistakes = 100;
    static constexpr std::int64_t max_confused_classes = 1000;

    explicit Scorer(Postprocessor postprocessor) : postprocessor_(std::move(postprocessor)) {}

    void add(const Inference& sample);

    Metrics metrics(double loss) const;
    /// Of samples or positions. Empty unless each gets one of not too many classes.
    const Confusion& confusion() const { return confusion_; }
    /// The worst first.
    const std::vector<Mistake>& mistakes() const { return mistakes_; }

private:
    struct Overlap {
        std::int64_t shared = 0;
        /// The true and the predicted positions, added up.
        std::int64_t both = 0;
    };

    Mistake compare_classes(const Inference& sample, const Tensor& labels, const Tensor& truth);
    Mistake compare_labels(const Inference& sample);
    Mistake compare_values(const Inference& sample);

    Postprocessor postprocessor_;
    std::int64_t samples_ = 0;
    /// What was compared, and how much of it was wrong: a count, or absolute errors.
    double compared_ = 0;
    double wrong_ = 0;
    bool has_positions_ = false;
    bool has_background_ = false;
    std::vector<Overlap> overlaps_;
    Confusion confusion_;
    std::vector<Mistake> mistakes_;
};

}  // namespace tidemark
