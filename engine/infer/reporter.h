#pragma once

#include <variant>

#include "engine/compiler/memory/memory_limit.h"
#include "engine/infer/baseline.h"
#include "engine/infer/inference.h"
#include "engine/infer/postprocessor.h"
#include "engine/metrics/class_tally.h"
#include "engine/metrics/mask_tally.h"
#include "engine/metrics/value_tally.h"

namespace tidemark {

/// Throws an InputError unless a step's output has the metric of that name.
void check_has_metric(const StepPlan& step, std::string_view name);

/// Hands the samples of an evaluation to the tally that suits its task.
class Reporter {
public:
    /// Of more scores than this, samples times classes, none are kept for ranking, unless training
    /// monitors them.
    static constexpr std::int64_t max_ranked_scores = 5'000'000;

    /// The data and the postprocessor must outlive it.
    Reporter(const Dataset& data, Split split, const StepPlan& step,
             const Postprocessor& postprocessor, bool always_ranks = false);

    Reporter(const Reporter&) = delete;
    Reporter& operator=(const Reporter&) = delete;

    /// What it holds of a sample that is predicted in tiles.
    static OutputCopies copies_for(const Postprocessor& postprocessor);

    /// Before the first sample, if it is wanted.
    void compare_with_baseline(const Monitor& monitor);
    /// In order, whole or in slabs.
    void add(const Inference& sample);

    // One of these ends it.

    /// NaN if it is not defined for these samples.
    double figure(std::string_view name);
    Report report(std::optional<std::int64_t> resamples, const Monitor& monitor);

private:
    using AnyTally = std::variant<ClassTally, MaskTally, ValueTally>;

    AnyTally make_tally(bool always_ranks) const;
    static Figures finish(AnyTally& tally);
    void add_whole(const Inference& sample);
    void add_to(ClassTally& tally, const Inference& sample);
    void add_to(MaskTally& tally, const Inference& sample);
    void add_to(ValueTally& tally, const Inference& sample);
    /// For a task of classes: the true one at each position, or -1.
    Tensor true_classes(const Inference& sample) const;
    /// 1 for each label that is predicted.
    Tensor predicted_labels(Tensor output) const;
    std::int64_t commonest_class() const;
    /// The baseline's means, each over its channel.
    Tensor constant_output(const Shape& shape) const;
    void add_notes(Report& report, std::int64_t groups) const;

    const Dataset& data_;
    Split split_;
    const Postprocessor& postprocessor_;
    MetricKind kind_;
    /// Of an example.
    Shape output_;
    /// Of each sample.
    SpooledVector<GroupNumber> groups_;
    AnyTally tally_;
    Baseline baseline_;
    std::optional<AnyTally> baseline_tally_;
    bool measures_millimetres_ = false;
    InferenceSink joiner_;
};

}  // namespace tidemark
