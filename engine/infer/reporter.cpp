#include "engine/infer/reporter.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "engine/data/sources/images/mask_writer.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

Shape output_of(const StepPlan& step) {
    return without_batch(step.program.shape(step.signature.outputs.front().prediction));
}

bool has_positions(const Shape& output) {
    return element_count(output) > output.front();
}

/// A number from 0 for each sample, which those of one subject share.
SpooledVector<GroupNumber> number_groups(const SampleIds& subjects) {
    struct Member {
        SampleId subject = 0;
        std::int64_t place = 0;
    };
    SpooledVector<Member> members(subjects.share());
    for (std::int64_t place = 0; place < subjects.size(); ++place) {
        if (subjects[place] != 0) {
            members.push_back({subjects[place], place});
        }
    }
    members.sort(&Member::subject);
    Indices firsts = count_up(subjects.size(), subjects.share());
    for_each_run(members, &Member::subject, [&](std::int64_t first, std::int64_t end) {
        members.for_each(first + 1, end, [&, own = members[first].place](const Member& member) {
            firsts.set(member.place, own);
        });
    });
    SpooledVector<GroupNumber> groups(subjects.share());
    GroupNumber count = 0;
    for (const std::int64_t first : firsts) {
        groups.push_back(first == groups.size() ? count++ : groups[first]);
    }
    return groups;
}

}  // namespace

void check_has_metric(const StepPlan& step, std::string_view name) {
    const MetricKind kind = step.signature.outputs.front().criterion.metrics;
    std::vector<std::string_view> names{"loss", "accuracy", "f1", "roc_auc", "average_precision"};
    if (kind == MetricKind::likelihood) {
        names = {"loss"};
    } else if (step.signature.outputs.front().criterion.follows_tokens &&
               kind != MetricKind::values) {
        names = {"loss", "accuracy"};
    } else if (kind == MetricKind::values) {
        names = {"loss", "mae", "rmse", "r2"};
    } else if (has_positions(output_of(step))) {
        names = {"loss", "accuracy", "dice"};
    } else if (kind == MetricKind::classes) {
        names.emplace_back("balanced_accuracy");
    }
    if (std::ranges::count(names, name) == 0) {
        reject("'monitor' is {}, but this model's metrics are {}", name, joined(names, ", "));
    }
}

Reporter::Reporter(const Dataset& data, Split split, const StepPlan& step,
                   const Postprocessor& postprocessor, bool always_ranks)
    : data_(data),
      split_(split),
      postprocessor_(postprocessor),
      kind_(step.signature.outputs.front().criterion.metrics),
      output_(output_of(step)),
      groups_(number_groups(data.subjects(split))),
      tally_(make_tally(always_ranks)),
      joiner_(joining_slabs(data, std::bind_front(&Reporter::add_whole, this))) {}

OutputCopies Reporter::copies_for(const Postprocessor& postprocessor) {
    // Two masks of classes, a byte each for the class in hand, and distances to its surface.
    constexpr Bytes per_position = 20;
    return {.per_joined_value = postprocessor.targets == Targets::classes ? 0 : 40,
            .per_joined_position = per_position};
}

Reporter::AnyTally Reporter::make_tally(bool always_ranks) const {
    if (kind_ == MetricKind::values) {
        return ValueTally(output_.front(), groups_.share());
    }
    const std::int64_t classes = std::max<std::int64_t>(output_.front(), 2);
    if (has_positions(output_)) {
        return MaskTally(classes);
    }
    return ClassTally(classes, always_ranks || classes * data_.size(split_) <= max_ranked_scores,
                      groups_.share());
}

void Reporter::compare_with_baseline(const Monitor& monitor) {
    baseline_ = find_baseline(data_, split_, kind_, output_, monitor);
    baseline_tally_ = tally_;
}

// Of a mask's logits only the classes are joined, which take far less.
void Reporter::add(const Inference& sample) {
    if (kind_ == MetricKind::classes && has_positions(output_)) {
        joiner_({sample.index,
                 pick_classes(sample.output, postprocessor_.margin),
                 true_classes(sample),
                 {},
                 sample.slab});
    } else {
        joiner_(sample);
    }
}

void Reporter::add_whole(const Inference& sample) {
    std::visit([&](auto& tally) { add_to(tally, sample); }, tally_);
}

void Reporter::add_to(ClassTally& tally, const Inference& sample) {
    ClassTally* baseline = baseline_tally_ ? &std::get<ClassTally>(*baseline_tally_) : nullptr;
    const Tensor scores = postprocessor_.scores(sample.output);
    std::vector probabilities(scores.floats().begin(), scores.floats().end());
    if (kind_ == MetricKind::labels) {
        tally.add_labels(groups_[sample.index], probabilities,
                         predicted_labels(sample.output).floats(), sample.target.floats());
        if (baseline != nullptr) {
            baseline->add_labels(groups_[sample.index], baseline_.means, baseline_.means,
                                 sample.target.floats());
        }
        return;
    }
    if (probabilities.size() == 1) {
        probabilities.insert(probabilities.begin(), 1 - probabilities.front());
    }
    const std::int64_t actual = std::lrint(true_classes(sample).floats().front());
    tally.add_class(groups_[sample.index], probabilities,
                    std::lrint(pick_classes(sample.output, postprocessor_.margin).floats().front()),
                    actual);
    if (baseline != nullptr) {
        baseline->add_class(groups_[sample.index], baseline_.means, commonest_class(), actual);
    }
}

void Reporter::add_to(MaskTally& tally, const Inference& sample) {
    MaskTally* baseline = baseline_tally_ ? &std::get<MaskTally>(*baseline_tally_) : nullptr;
    const Shape shape =
        kind_ == MetricKind::labels ? sample.output.shape() : with_batch(1, sample.output.shape());
    std::vector<double> spacing =
        voxel_spacing(shape, data_.file(split_, sample.index), data_.spec().description);
    measures_millimetres_ = measures_millimetres_ || !spacing.empty();
    spacing.resize(shape.size() > 2 ? shape.size() - 1 : 0, 1);
    if (kind_ == MetricKind::labels) {
        tally.add_labels(groups_[sample.index], predicted_labels(sample.output), sample.target,
                         spacing);
        if (baseline != nullptr) {
            baseline->add_labels(groups_[sample.index], constant_output(shape), sample.target, {});
        }
        return;
    }
    tally.add_classes(groups_[sample.index], sample.output, sample.target, spacing);
    if (baseline != nullptr) {
        Tensor guessed(sample.output.type());
        std::ranges::fill(guessed.floats(), static_cast<float>(commonest_class()));
        baseline->add_classes(groups_[sample.index], guessed, sample.target, {});
    }
}

void Reporter::add_to(ValueTally& tally, const Inference& sample) {
    const std::vector<double> actual = postprocessor_.in_users_units(sample.target);
    tally.add(groups_[sample.index], postprocessor_.in_users_units(sample.output), actual);
    if (baseline_tally_) {
        std::get<ValueTally>(*baseline_tally_)
            .add(groups_[sample.index],
                 postprocessor_.in_users_units(constant_output(sample.output.shape())), actual);
    }
}

Tensor Reporter::true_classes(const Inference& sample) const {
    if (postprocessor_.targets == Targets::classes) {
        return sample.target;
    }
    Tensor classes = pick_classes(sample.target, output_.front() == 1 ? 0.5f : 0);
    std::ranges::transform(classes.floats(), sample.target.floats(), classes.floats().begin(),
                           [](float label, float first) { return first < 0 ? -1 : label; });
    return classes;
}

Tensor Reporter::predicted_labels(Tensor output) const {
    for (float& value : output.floats()) {
        value = value > postprocessor_.margin ? 1 : 0;
    }
    return output;
}

std::int64_t Reporter::commonest_class() const {
    return std::ranges::max_element(baseline_.means) - baseline_.means.begin();
}

Tensor Reporter::constant_output(const Shape& shape) const {
    Tensor output(TensorType{shape});
    const std::size_t positions = output.floats().size() / baseline_.means.size();
    for (std::size_t channel = 0; channel < baseline_.means.size(); ++channel) {
        std::ranges::fill(output.floats().subspan(channel * positions, positions),
                          baseline_.means[channel]);
    }
    return output;
}

Figures Reporter::finish(AnyTally& tally) {
    return std::visit(
        [](Tally& own) {
            own.finish();
            return own.figures({}, true);
        },
        tally);
}

double Reporter::figure(std::string_view name) {
    const Figures figures = finish(tally_);
    const auto found = std::ranges::find(figures, name, &Figure::name);
    return found == figures.end() ? std::numeric_limits<double>::quiet_NaN() : found->value;
}

Report Reporter::report(std::optional<std::int64_t> resamples, const Monitor& monitor) {
    Report report{.figures = finish(tally_)};
    const Figures guessed = baseline_tally_ ? finish(*baseline_tally_) : Figures();
    for (std::size_t place = 0; place < guessed.size(); ++place) {
        report.figures[place].baseline = guessed[place].value;
    }
    const std::int64_t groups = std::int64_t{std::ranges::max(groups_)} + 1;
    const Tally& tally = *std::visit([](const Tally& own) { return &own; }, tally_);
    bootstrap(report, tally, groups, resamples, monitor);
    tally.add_details(report);
    add_notes(report, groups);
    return report;
}

void Reporter::add_notes(Report& report, std::int64_t groups) const {
    std::vector<std::string>& notes = report.notes;
    if (report.resamples > 0) {
        notes.push_back(fmt::format(
            "The intervals hold 95% of {} of the {}.", counted(report.resamples, "resample"),
            counted(groups, groups < data_.size(split_) ? "group" : "sample")));
    }
    if (baseline_tally_) {
        notes.push_back(fmt::format("The baseline always guesses the {} of the {} split.",
                                    kind_ == MetricKind::values ? "mean" : "commonest class",
                                    name_of(baseline_.from)));
    }
    if (!report.scans.empty() && output_.size() > 2) {
        notes.push_back(fmt::format("Distances are in {}.", measures_millimetres_
                                                                ? "millimetres"
                                                                : "pixels of the model's output"));
    }
    if (std::holds_alternative<ClassTally>(tally_) &&
        std::ranges::count(report.figures, "f1", &Figure::name) == 0) {
        notes.push_back(fmt::format("F1 and the curves are left out, as there are over {} scores.",
                                    format_count(max_ranked_scores)));
    }
}

}  // namespace tidemark
