#pragma once

#include "engine/runtime/session.h"

namespace tidemark {

/// The loss of many samples. It adds up their sums and divides once, so the result does not depend
/// on the parts in which they come.
class LossAccumulator {
public:
    explicit LossAccumulator(Criterion criterion) : criterion_(std::move(criterion)) {}

    /// The sums of the training step just run, which must keep them.
    void add(const Session& session, const StepPlan& step);
    /// One whole sample, with its target as the loss takes it.
    void add(const Tensor& output, const Tensor& target);

    /// In the user's units.
    double loss() const;
    /// What the mean is over: the count of what was scored, or the sum of its classes' weights.
    double weight() const { return weight_; }
    /// As the Dice op would give them for all the samples at once.
    Tensor dice_sums() const;

private:
    void add_classes(const Tensor& logits, const Tensor& labels);
    void add_distances(const Tensor& output, const Tensor& target);

    Criterion criterion_;
    double total_ = 0;
    double weight_ = 0;
    /// Each class's numerator, and then each one's denominator, without the smoothing.
    std::vector<double> dice_;
};

}  // namespace tidemark
