// How a Dataset is made: it reads every sample once, and settles what the settings leave open.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "engine/data/dataset.h"
#include "engine/data/labels/binary_masks.h"
#include "engine/data/sources/formats.h"
#include "engine/data/splitting/file_groups.h"
#include "engine/data/splitting/hold_out.h"
#include "engine/data/splitting/repeats.h"
#include "engine/data/subsets.h"
#include "engine/data/transforms/fitting.h"
#include "engine/data/transforms/scaling.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

constexpr Bytes max_cached_bytes = 512 * mebibyte;
constexpr std::size_t max_named = 10;

/// Under a loss on values, integers are classes only where the output has room for them one-hot.
bool are_quantities(const Source& source, const DataSettings& settings, const ValueRange& labels) {
    if (source.labelling != Labelling::numbers || !source.classes.empty() ||
        settings.head.targets != Targets::values) {
        return false;
    }
    if (settings.description && !settings.is_fine_tuning &&
        !settings.description->classes.empty()) {
        return false;
    }
    constexpr std::int64_t max_unstated_classes = 20;
    const std::int64_t outputs = settings.head.size.value_or(max_unstated_classes);
    return labels.min < 0 || outputs == 1 || labels.max >= static_cast<float>(outputs) ||
           (settings.description && !settings.description->target_normalization.mean.empty());
}

void check_probabilities_vary(const Source& source, const SplitScan& found,
                              const DataSettings& settings) {
    const auto is_highest = [&](const ScannedSample& sample) {
        return sample.label == found.targets.max;
    };
    if (settings.head.targets == Targets::probabilities && source.labelling == Labelling::values &&
        found.targets.min == 0 && std::ranges::all_of(found.samples, is_highest)) {
        reject("has only one class, as every target is {}, and so nothing to tell apart",
               found.targets.max);
    }
}

/// A fingerprint must not depend on how a source happens to number its classes.
void hash_class_numbers(BySplit<SplitScan>& scans, const Classes& classes) {
    for (SplitScan& found : scans.items) {
        found.samples.update_each([&](ScannedSample& sample) {
            sample.target_hash = hash_of(Tensor({}, {classes.number_of(sample.label)}).chars());
        });
    }
}

Dataset load_source(Source source, const DataSettings& settings, const DataUse& use,
                    const Monitor& monitor) {
    try {
        return {std::move(source), settings, use, monitor};
    } catch (const UnreadableSamples&) {
        throw;
    } catch (const InputError& error) {
        reject_at(settings.path.string(), error);
    } catch (const std::bad_alloc&) {
        reject_at(settings.path.string(), MemoryShortage());
    }
}

/// A test set on its own is simply the data.
void fill_training_split(Source& source) {
    for (const Split other : {Split::validation, Split::test}) {
        if (source.splits[Split::training].count == 0) {
            std::swap(source.splits[Split::training], source.splits[other]);
            for (Source& field : source.others) {
                std::swap(field.splits[Split::training], field.splits[other]);
            }
        }
    }
}

}  // namespace

Dataset::Dataset(Source source, DataSettings settings, const DataUse& use, const Monitor& monitor)
    : source_(std::move(source)),
      settings_(std::move(settings)),
      targets_input_(settings_.targets_input() && source_.columns.empty() &&
                     source_.target_columns.empty()),
      targets_next_(settings_.targets_next() || (settings_.has_tokens && source_.vocabulary > 0 &&
                                                 source_.settings.contains("target") &&
                                                 source_.settings.at("target") == "next")) {
    const bool is_table = !source_.columns.empty() || source_.splits[Split::training].row;
    if (!settings_.targets.empty() && !targets_input_ && !targets_next_ && !is_table) {
        reject(
            R"('target' is "{}", but only a table has columns; other data takes "input", "next" for tokens, or no target)",
            joined(settings_.targets, ", "));
    }
    if (targets_input_ || targets_next_ || settings_.head.is_flow) {
        source_.labelling = Labelling::none;
    }
    fill_training_split(source_);
    if (!source_.others.empty()) {
        join_identities();
    }
    if (use.is_by_row && source_.others.empty() &&
        size(Split::validation) + size(Split::test) == 0) {
        hold_out_by_row(source_, settings_.validation, settings_.seed);
    }
    spec_.description = {.settings = source_.settings,
                         .columns = source_.columns,
                         .target_columns = source_.target_columns};
    spec_.footprint.share = settings_.memory_share();
    choose_fit(monitor);
    BySplit<SplitScan> scans = scan_splits(monitor);
    check_readable(scans);
    settle_pixels(scans);
    settle_targets(scans);
    if (settings_.has_tokens) {
        settle_tokens(scans);
    }
    const bool trains = use.purpose == DataUse::Purpose::training;
    if (!settings_.group.empty() && !is_table && !source_.settings.contains("column") &&
        (trains || use.purpose == DataUse::Purpose::scoring_own_data)) {
        group_files(scans[Split::training], source_.splits[Split::training], settings_.group);
    }

    Partition parts = partition(scans, settle_repeats(scans[Split::training], use), settings_, use);
    order_ = std::move(parts.order);
    std::ranges::move(parts.notes, std::back_inserter(notes_));
    settle_scales(scans[Split::training], parts.parts[Split::training], monitor);
    count_classes(scans, parts);
    if (trains && settings_.balances_classes) {
        rank_classes(scans[Split::training], parts.parts[Split::training]);
    }
    take_parts(scans, std::move(parts), monitor);
    if (settings_.has_tokens) {
        measure_lengths(monitor);
    }
    if (settings_.head.balances_labels && source_.labelling != Labelling::none) {
        count_positives(monitor);
    }
    count_examples();
    declare_fields();
    measure_footprint(
        std::ranges::max_element(scans.items, {}, &SplitScan::decoding_bytes)->decoding_bytes, use);
    describe(use);
    // A description of format version 1 is known by its lack of an input, and stays what it is.
    if (settings_.description && !settings_.is_fine_tuning &&
        settings_.description->input.empty()) {
        spec_.description.input.clear();
    }
}

void Dataset::choose_fit(const Monitor& monitor) {
    spec_.fit = settings_.fit.value_or(source_.fit);
    // Samples that cannot be fitted keep their shape, and the input block says if that is wrong.
    const bool is_stated =
        !settings_.input.empty() && (spec_.fit != Fit::exact || settings_.has_tokens);
    input_ = is_stated ? settings_.input
                       : choose_input(source_.splits[Split::training], spec_.fit, monitor);
    if (const Shape former = settings_.description ? settings_.description->input : Shape{};
        !is_stated && spec_.fit == Fit::resize && former.size() == input_.size()) {
        input_ = former;
    }
    spec_.description.input = input_;
    if (spec_.fit != Fit::exact) {
        spec_.description.settings["fit"] = spec_.fit == Fit::resize ? "resize" : "patches";
    }
}

BySplit<SplitScan> Dataset::scan_splits(const Monitor& monitor) {
    const std::int64_t total = size(Split::training) + size(Split::validation) + size(Split::test);
    BySplit<SplitScan> scans;
    std::int64_t before = 0;
    for (const Split split : all_splits) {
        const Monitor part{monitor.stop, [&](std::int64_t done, std::int64_t) {
                               monitor.report(before + done, total);
                           }};
        scans[split] = scan(
            source_.splits[split], [&](std::int64_t index) { return read_fitted(split, index); },
            source_.labelling, spec_.fit, spec_.footprint.share, part);
        before += size(split);
    }
    monitor.report(total, total);
    return scans;
}

void Dataset::check_readable(BySplit<SplitScan>& scans) {
    for (SplitScan& found : scans.items) {
        unreadable_.include(std::move(found.unreadable));
    }
    const bool is_hopeless = scans[Split::training].samples.empty();
    if (is_hopeless || (unreadable_.count > 0 && !settings_.skips_unreadable)) {
        throw UnreadableSamples(
            fmt::format(
                "{}: {} cannot be used{}:\n{}", settings_.path.string(),
                counted(unreadable_.count, "sample"),
                is_hopeless
                    ? ""
                    : R"( (to go on without, give --skip-unreadable or set "skip_unreadable"))",
                joined(unreadable_.lines(max_named), "\n")),
            unreadable_);
    }
}

/// Arrays of floats that lie from 0 to 1 may stand in for images, and images for them.
void Dataset::settle_pixels(const BySplit<SplitScan>& scans) {
    if (settings_.head.is_flow && source_.levels > 0) {
        spec_.description.levels = source_.levels;
        notes_.emplace_back(
            "Its integers are dequantised: each gets uniform noise over its own step.");
    }
    if (input_.size() < 2 && !settings_.pixels) {
        return;
    }
    const ValueRange& range = scans[Split::training].inputs;
    const bool are_scaled = range.min >= 0 && range.max <= 1;
    if (settings_.pixels == Pixels::raw && are_scaled && input_.size() == 3 &&
        source_.splits[Split::training].file) {
        reject(
            R"(its images run from 0 to 1, but the model's data held other numbers; give it such data, or set "pixels" to "scaled")");
    }
    const Pixels pixels = settings_.pixels.value_or(are_scaled ? Pixels::scaled : Pixels::raw);
    if (source_.columns.empty()) {
        spec_.description.settings.try_emplace("pixels",
                                               pixels == Pixels::scaled ? "scaled" : "raw");
    }
}

void Dataset::settle_targets(BySplit<SplitScan>& scans) {
    const SplitScan& training = scans[Split::training];
    ValueRange range;
    std::map<float, std::int64_t> labels;
    for (const SplitScan& found : scans.items) {
        if (spec_.fit != Fit::patches && !found.samples.empty() &&
            found.target != training.target) {
            reject("its splits have targets of different shapes: {} and {}",
                   to_string(training.target), to_string(found.target));
        }
        range.include(targets_input_ ? found.inputs : found.targets);
        for (const auto& [label, count] : found.labels) {
            labels[label] += count;
        }
    }
    target_.shape = targets_input_ ? input_ : training.target;
    if (spec_.fit == Fit::patches && source_.labelling != Labelling::none) {
        if (!has_dense_target(read_fitted(Split::training, training.samples.front().index))) {
            reject("'fit' is \"patches\", which needs masks or other targets for each position");
        }
        std::ranges::copy_backward(without_batch(input_), target_.shape.end());
    }
    if (are_quantities(source_, settings_, range)) {
        source_.labelling = Labelling::values;
        labels.clear();
        scans[Split::training].labels.clear();
        scans[Split::training].moments = {};
        scans[Split::training].samples.update_each(
            [](ScannedSample& sample) { sample.label_count = 0; });
    }
    if (!settings_.description || settings_.is_fine_tuning) {
        check_binary_masks(source_, scans, labels, settings_);
        check_probabilities_vary(source_, training, settings_);
    }
    classes_ = find_classes(source_, labels, settings_);
    spec_.description.settings.insert(classes_.settings.begin(), classes_.settings.end());
    spec_.description.classes = classes_.names;
    if (!classes_.numbers.empty()) {
        range = {0, static_cast<float>(classes_.names.size() - 1)};
    }
    target_.min = range.min;
    target_.max = range.max;
    if (!classes_.names.empty() && element_count(target_.shape) == 1) {
        hash_class_numbers(scans, classes_);
    }
}

Repeats Dataset::settle_repeats(const SplitScan& training, const DataUse& use) {
    const std::int64_t count = count_repeats(training);
    const bool decides =
        !settings_.repeats && count > 0 && use.purpose == DataUse::Purpose::training;
    const bool is_chance = decides && source_.others.empty() && source_.vocabulary == 0 &&
                           repeat_by_chance(training, [&](std::int64_t index) {
                               return read_fitted(Split::training, index);
                           });
    const Repeats repeats =
        settings_.repeats.value_or(is_chance ? Repeats::independent : Repeats::copies);
    spec_.description.settings["repeats"] = repeats == Repeats::copies ? "copies" : "independent";
    if (decides) {
        notes_.push_back(
            fmt::format("Samples with the input of another: {}. They are taken as {}; 'repeats' "
                        "says otherwise.",
                        format_count(count),
                        is_chance ? "independent, as so few inputs are possible"
                                  : "copies, and stay on one side of the split"));
    }
    return repeats;
}

void Dataset::settle_scales(const SplitScan& training, const Partition::Part& part,
                            const Monitor& monitor) {
    std::optional<SampleMoments> moments;
    const auto measured = [&]() -> const SampleMoments& {
        if (!moments) {
            Indices places(order_.share());
            std::ranges::transform(order_, std::back_inserter(places),
                                   [&](std::int64_t index) { return part.places[index]; });
            moments = measure(
                training, places,
                [&](std::int64_t index) { return read_fitted(Split::training, index); },
                spec_.footprint.share, monitor);
        }
        return *moments;
    };
    ScaledTargets targets = ScaledTargets::none;
    if (settings_.head.targets == Targets::values && targets_input_) {
        targets = ScaledTargets::input;
    } else if (settings_.head.targets == Targets::values &&
               source_.labelling == Labelling::values) {
        targets = ScaledTargets::values;
    }
    std::ranges::move(settle_scaling(spec_.description, settings_, targets, measured),
                      std::back_inserter(notes_));

    const Normalization& by = spec_.description.normalization;
    for (std::size_t channel = 0; targets_input_ && channel < by.mean.size(); ++channel) {
        const auto normalized = [&](float value) {
            return static_cast<float>((value - by.mean[channel]) / by.deviation.at(channel));
        };
        target_.min = std::min(target_.min, normalized(training.inputs.min));
        target_.max = std::max(target_.max, normalized(training.inputs.max));
    }
}

void Dataset::count_classes(const BySplit<SplitScan>& scans, const Partition& parts) {
    for (const Split split : all_splits) {
        std::vector<std::int64_t>& counts = class_counts_[split];
        counts.resize(classes_.names.size());
        const auto add = [&](float label, std::int64_t count) {
            if (const float number = counts.empty() ? -1 : classes_.number_of(label); number >= 0) {
                counts.at(static_cast<std::size_t>(number)) += count;
            }
        };
        for (const std::int64_t place : parts.parts[split].places) {
            const SplitScan& found = scans[parts.parts[split].from];
            const ScannedSample sample = found.samples[place];
            for (const auto& [label, count] : found.labels_of(sample)) {
                add(label, count);
            }
            if (element_count(target_.shape) == 1) {
                add(sample.label, 1);
            }
        }
    }
    target_.class_counts = class_counts_[Split::training];
}

void Dataset::count_positives(const Monitor& monitor) {
    std::vector<LabelCount>& counts = target_.positives;
    // A mask has no channel axis, and its size may differ from sample to sample.
    counts.resize(target_.shape.size() == input_.size() || target_.shape.size() == 1
                      ? target_.shape.front()
                      : 1);
    if (const std::vector<std::int64_t>& classes = target_.class_counts;
        counts.size() == 1 && classes.size() > 1) {
        counts.front() = {static_cast<double>(classes[1]),
                          static_cast<double>(classes[0] + classes[1])};
        return;
    }
    for (std::int64_t index = 0; index < size(Split::training); ++index) {
        monitor.check();
        const Tensor target = sample(Split::training, index).target;
        const std::span values = target.floats();
        for (std::size_t place = 0; place < values.size(); ++place) {
            if (values[place] >= 0) {
                counts[place * counts.size() / values.size()].include({values[place], 1});
            }
        }
    }
}

void Dataset::rank_classes(const SplitScan& training, const Partition::Part& part) {
    if (element_count(target_.shape) != 1 ||
        (classes_.names.empty() && settings_.head.targets != Targets::probabilities)) {
        reject(R"('sampling' is "balanced", which needs one class for each sample)");
    }
    ranked_classes_ = SpooledVector<float>(order_.share());
    for (const std::int64_t index : order_) {
        const float label = training.samples[part.places[index]].label;
        ranked_classes_.push_back(classes_.names.empty() ? std::round(label)
                                                         : classes_.number_of(label));
    }
    if (std::ranges::max(ranked_classes_) < 0) {
        reject(R"('sampling' is "balanced", but no training sample has a class)");
    }
}

void Dataset::take_parts(const BySplit<SplitScan>& scans, Partition parts, const Monitor& monitor) {
    std::vector<Source> other_parts = source_.others;
    const BySplit<Samples> own = source_.splits;
    for (const Split split : all_splits) {
        const Partition::Part& part = parts.parts[split];
        Indices indices(spec_.footprint.share);
        subjects_[split] = SampleIds(spec_.footprint.share);
        for (const std::int64_t place : part.places) {
            indices.push_back(scans[part.from].samples[place].index);
            subjects_[split].push_back(scans[part.from].samples[place].identity.subject);
            if (spec_.fit == Fit::patches) {
                sizes_[split].push_back(scans[part.from].sizes[place]);
            }
        }
        if (split == Split::validation && part.from == Split::training) {
            held_out_ = indices;
        }
        take_others(split, part.from, indices, other_parts);
        source_.splits[split] = subset(own[part.from], std::move(indices));
        is_own_[split] = split != Split::training && part.from == split;
        trained_[split] = part.trained;
    }
    to_score_ = parts.to_score;
    ledger_ = std::move(parts.ledger);
    load_others(std::move(other_parts), monitor);
}

void Dataset::count_examples() {
    for (const Split split : all_splits) {
        first_examples_[split] = {0};
        for (const Shape& whole : sizes_[split]) {
            first_examples_[split].push_back(first_examples_[split].back() +
                                             Tiling(whole, without_batch(input_)).count());
        }
    }
    if (spec_.fit == Fit::patches) {
        double positions = 1;
        if (const std::vector<Shape>& sizes = sizes_[Split::training]; !sizes.empty()) {
            positions = std::transform_reduce(sizes.begin(), sizes.end(), 0.0, std::plus{},
                                              [](const Shape& size) {
                                                  return static_cast<double>(element_count(size));
                                              }) /
                        static_cast<double>(sizes.size());
        }
        const std::int64_t covering =
            std::llround(positions / static_cast<double>(element_count(without_batch(input_))));
        draws_per_sample_ = settings_.patches.value_or(std::max<std::int64_t>(covering, 1));
        const Bytes usual = bytes_for<float>((input_.front() + 1) * std::llround(positions));
        samples_at_a_time_ = std::max<std::int64_t>(max_cached_bytes / 2 / usual, 2);
        cache_ = std::make_shared<SampleCache>(max_cached_bytes, spec_.footprint.share);
    }
    spec_.training_samples = size(Split::training) * draws_per_sample_;
    spec_.validation_samples = first_example(Split::validation, size(Split::validation));
}

void Dataset::declare_fields() {
    spec_.inputs[settings_.input_name()] = {input_, settings_.has_tokens ? DType::i32 : DType::f32};
    if (targets_input_ || targets_next_ || source_.labelling != Labelling::none) {
        target_.classes = spec_.description.classes;
        for (std::int64_t id = 0; targets_next_ && id < spec_.description.vocabulary; ++id) {
            target_.classes.push_back(std::to_string(id));
        }
        target_.deviations = spec_.description.target_normalization.deviation;
        spec_.targets[settings_.target_name()] = target_;
    }
}

void Dataset::describe(const DataUse& use) {
    std::vector<std::string> sizes;
    std::int64_t total = 0;
    for (const Split split : all_splits) {
        total += size(split);
        if (size(split) > 0) {
            sizes.push_back(fmt::format("{} {}", format_count(size(split)), name_of(split)));
        }
    }
    std::vector<std::string> notes{fmt::format(
        "Read {} as {}: {}{}.", settings_.path.string(), source_.format, counted(total, "sample"),
        sizes.size() > 1 ? " (" + joined(sizes, ", ") + ")" : "")};
    if (const std::string input = to_string(input_); spec_.fit == Fit::resize) {
        notes.push_back(
            fmt::format("Samples are converted to {}; the input block's shape sets that.", input));
    } else if (spec_.fit == Fit::patches) {
        notes.push_back(
            fmt::format("Samples are taken in patches of {}, {} from each in an epoch, and "
                        "predicted in overlapping tiles; the input block's shape sets the size.",
                        input, draws_per_sample_));
    }
    notes.insert(notes.end(), source_.notes.begin(), source_.notes.end());
    const std::vector<std::string>& classes = classes_.names;
    if (!classes.empty()) {
        notes.push_back(fmt::format("Classes: {}.", joined_at_most(classes, max_named, ", ")));
    }
    notes.insert(notes.end(), classes_.notes.begin(), classes_.notes.end());
    if (const std::vector<std::string> absent = absent_classes(Split::training);
        !absent.empty() && use.purpose == DataUse::Purpose::training) {
        notes.push_back(fmt::format("No training sample has the class {}.",
                                    joined_at_most(absent, max_named, ", ")));
    }
    notes_.insert(notes_.begin(), notes.begin(), notes.end());
    if (unreadable_.count > 0) {
        notes_.push_back(
            fmt::format("Skipped as unreadable: {}.", counted(unreadable_.count, "sample")));
    }
}

Dataset load_dataset(const DataSettings& settings, const Monitor& monitor, const DataUse& use) {
    return load_source(open_source(settings, true), settings, use, monitor);
}

Dataset load_inputs(DataSettings settings, const Monitor& monitor, std::optional<Split> only) {
    std::erase_if(settings.others, std::mem_fn(&DataSettings::is_target_alone));
    settings.head.is_flow = false;  // so that its pixels stay as they are
    Source source = open_source(settings, false);
    settings.targets.clear();
    source.labelling = Labelling::none;
    if (only && source.splits[*only].count == 0) {
        reject("{}: brings no {} split", settings.path.string(), name_of(*only));
    }
    if (!only && std::ranges::count(source.splits.items, 0, &Samples::count) < 2) {
        source.notes.emplace_back(
            "Its splits are all predicted, one after the other; --split takes one.");
    }
    const auto join_splits = [&](Source& field) {
        Samples samples = only ? field.splits[*only] : concatenated(field.splits);
        field.splits = {};
        field.splits[Split::training] = std::move(samples);
    };
    join_splits(source);
    std::ranges::for_each(source.others, join_splits);
    return load_source(std::move(source), settings, {DataUse::Purpose::whole}, monitor);
}

}  // namespace tidemark
