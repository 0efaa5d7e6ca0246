#include "engine/data/dataset.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "engine/data/augment.h"
#include "engine/data/fitting.h"
#include "engine/data/formats.h"
#include "engine/data/hold_out.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

constexpr Bytes most_cached_bytes = 512 * mebibyte;
constexpr std::size_t most_named = 10;

std::string list_unreadable(const std::vector<Unreadable>& samples) {
    std::vector<std::string> lines(samples.size());
    std::ranges::transform(samples, lines.begin(), [](const Unreadable& sample) {
        return sample.name + ": " + sample.cause;
    });
    return joined_at_most(lines, most_named, "\n");
}

Sample cut_sample(const Sample& sample, const Frame& frame) {
    Tensor input = cut(sample.input, frame);
    return {std::move(input), has_dense_target(sample) ? cut(sample.target, frame) : sample.target};
}

bool moves_pixels(const Augmentation& augmentation) {
    return augmentation != Augmentation{.intensity = augmentation.intensity};
}

void normalize(Tensor& input, const Normalization& by) {
    for (std::size_t channel = 0; channel < by.mean.size(); ++channel) {
        const std::size_t positions = input.floats().size() / by.mean.size();
        const double mean = by.mean[channel];
        const double deviation = by.deviation.at(channel);
        for (float& value : input.floats().subspan(channel * positions, positions)) {
            value = static_cast<float>((value - mean) / deviation);
        }
    }
}

Dataset load_source(Source source, const DataSettings& settings, const Monitor& monitor) {
    try {
        return {std::move(source), settings, monitor};
    } catch (const UnreadableSamples&) {
        throw;
    } catch (const InputError& error) {
        reject_at(settings.path.string(), error);
    } catch (const std::bad_alloc&) {
        reject_at(settings.path.string(), MemoryShortage());
    }
}

}  // namespace

Dataset::Dataset(Source source, DataSettings settings, const Monitor& monitor)
    : source_(std::move(source)),
      settings_(std::move(settings)),
      targets_input_(settings_.target == "input" && source_.columns.empty()) {
    if (!settings_.target.empty() && !targets_input_ && source_.columns.empty()) {
        reject(
            R"('target' is "{}", but only a table has columns; other data takes "input" or no target)",
            settings_.target);
    }
    if (targets_input_) {
        source_.labelling = Labelling::none;
    }
    arrange_splits();
    choose_fit(monitor);
    BySplit<Survey> surveys = survey_splits(monitor);
    drop_unreadable(surveys);
    facts_.description.columns = source_.columns;
    facts_.description.input = facts_.input;
    facts_.description.settings = source_.settings;
    if (facts_.fit != Fit::exact) {
        facts_.description.settings["fit"] = facts_.fit == Fit::resize ? "resize" : "patches";
    }
    if (settings_.description) {
        facts_.description.normalization = settings_.description->normalization;
    } else if (!settings_.normalization.mean.empty()) {
        facts_.description.normalization = settings_.normalization;
    } else if (settings_.normalize) {
        facts_.description.normalization = surveys[Split::training].normalization();
    }
    settle_targets(surveys);
    count_pieces(surveys);
    describe();
}

void Dataset::arrange_splits() {
    BySplit<Samples>& splits = source_.splits;
    // A test set on its own is simply the data.
    for (const Split other : {Split::validation, Split::test}) {
        if (size(Split::training) == 0) {
            std::swap(splits[Split::training], splits[other]);
        }
    }
    if (size(Split::validation) == 0 && size(Split::test) > 0) {
        test_validates_ = true;
        std::swap(splits[Split::validation], splits[Split::test]);
    } else if (size(Split::validation) == 0 && settings_.validation > 0) {
        hold_out(source_, settings_.validation, settings_.seed);
    }
}

void Dataset::choose_fit(const Monitor& monitor) {
    facts_.fit = settings_.fit.value_or(source_.fit);
    // Samples that cannot be fitted keep their shape, and the input block says if that is wrong.
    if (settings_.input.empty() && settings_.description) {
        settings_.input = settings_.description->input;
    }
    const bool is_stated = !settings_.input.empty() && facts_.fit != Fit::exact;
    facts_.input = is_stated ? settings_.input
                             : choose_input(source_.splits[Split::training], facts_.fit, monitor);
}

BySplit<Survey> Dataset::survey_splits(const Monitor& monitor) {
    const std::int64_t total = size(Split::training) + size(Split::validation) + size(Split::test);
    BySplit<Survey> surveys;
    std::int64_t before = 0;
    for (const Split split : all_splits) {
        const Monitor part{monitor.stop, [&](std::int64_t done, std::int64_t) {
                               monitor.report(before + done, total);
                           }};
        surveys[split] = survey(
            source_.splits[split], [&](std::int64_t index) { return read_fitted(split, index); },
            source_.labelling, facts_.fit, part);
        before += size(split);
    }
    monitor.report(total, total);
    return surveys;
}

void Dataset::drop_unreadable(BySplit<Survey>& surveys) {
    for (const Split split : all_splits) {
        if (Survey& found = surveys[split]; !found.unreadable.empty()) {
            std::ranges::move(found.unreadable, std::back_inserter(unreadable_));
            source_.splits[split] = subset(source_.splits[split], found.readable);
        }
    }
    const bool is_hopeless = size(Split::training) == 0;
    if (is_hopeless || (!unreadable_.empty() && !settings_.skips_unreadable)) {
        throw UnreadableSamples(
            fmt::format(
                "{}: {} cannot be used{}:\n{}", settings_.path.string(),
                counted(std::ssize(unreadable_), "sample"),
                is_hopeless
                    ? ""
                    : R"( (to go on without, give --skip-unreadable or set "skip_unreadable"))",
                list_unreadable(unreadable_)),
            unreadable_);
    }
}

void Dataset::settle_targets(const BySplit<Survey>& surveys) {
    const Survey& training = surveys[Split::training];
    ValueRange range;
    std::map<float, std::int64_t> labels;
    for (const Survey& found : surveys.items) {
        if (facts_.fit != Fit::patches && !found.readable.empty() &&
            found.target != training.target) {
            reject("its splits have targets of different shapes: {} and {}",
                   to_string(training.target), to_string(found.target));
        }
        range.include(targets_input_ ? found.inputs : found.targets);
        for (const auto& [label, count] : found.labels) {
            labels[label] += count;
        }
    }
    facts_.has_targets = targets_input_ || source_.labelling != Labelling::none;
    facts_.target = targets_input_ ? facts_.input : training.target;
    if (facts_.fit == Fit::patches && source_.labelling != Labelling::none) {
        if (!has_dense_target(read_fitted(Split::training, 0))) {
            reject("'fit' is \"patches\", which needs masks or other targets for each position");
        }
        std::ranges::copy_backward(without_batch(facts_.input), facts_.target.end());
    }
    classes_ = find_classes(source_, labels, settings_);
    facts_.description.settings.insert(classes_.settings.begin(), classes_.settings.end());
    facts_.description.classes = classes_.names;
    if (facts_.description.classes.size() == 1 && !source_.classes.empty()) {
        reject("has only one class, '{}', and so nothing to tell apart",
               facts_.description.classes.front());
    }
    if (!classes_.numbers.empty()) {
        range = {0, static_cast<float>(facts_.description.classes.size() - 1)};
    }
    for (std::size_t channel = 0;
         targets_input_ && channel < facts_.description.normalization.mean.size(); ++channel) {
        const auto normalized = [&](float value) {
            return static_cast<float>((value - facts_.description.normalization.mean[channel]) /
                                      facts_.description.normalization.deviation.at(channel));
        };
        range.include({normalized(training.inputs.least), normalized(training.inputs.most)});
    }
    facts_.least_target = range.least;
    facts_.most_target = range.most;

    for (const Split split : all_splits) {
        class_counts_[split].resize(facts_.description.classes.size());
        for (const auto& [label, count] : facts_.description.classes.empty()
                                              ? std::map<float, std::int64_t>{}
                                              : surveys[split].labels) {
            if (const float number = classes_.number_of(label); number >= 0) {
                class_counts_[split].at(static_cast<std::size_t>(number)) += count;
            }
        }
    }
    facts_.class_counts = class_counts_[Split::training];
}

void Dataset::count_pieces(BySplit<Survey>& surveys) {
    for (const Split split : all_splits) {
        sizes_[split] = std::move(surveys[split].sizes);
        first_pieces_[split] = {0};
        for (const Shape& whole : sizes_[split]) {
            first_pieces_[split].push_back(first_pieces_[split].back() +
                                           Tiling(whole, without_batch(facts_.input)).count());
        }
    }
    if (facts_.fit == Fit::patches) {
        const double positions = surveys[Split::training].channels.front().count /
                                 static_cast<double>(size(Split::training));
        const std::int64_t covering = std::llround(
            positions / static_cast<double>(element_count(without_batch(facts_.input))));
        draws_per_sample_ = settings_.patches.value_or(std::max<std::int64_t>(covering, 1));
        const Bytes usual = bytes_for<float>((facts_.input.front() + 1) * std::llround(positions));
        samples_at_a_time_ = std::max<std::int64_t>(most_cached_bytes / 2 / usual, 2);
        cache_ = std::make_shared<SampleCache>(most_cached_bytes);
    }
    facts_.training_samples = size(Split::training) * draws_per_sample_;
    facts_.validation_samples = first_piece(Split::validation, size(Split::validation));
    if (test_validates_) {
        const auto share = [](auto& by_split) {
            by_split[Split::test] = by_split[Split::validation];
        };
        share(source_.splits);
        share(class_counts_);
        share(sizes_);
        share(first_pieces_);
    }
}

void Dataset::describe() {
    std::string sizes = counted(size(Split::training), "sample");
    if (size(Split::validation) > 0) {
        sizes +=
            fmt::format(" for training, {} for validation", format_count(size(Split::validation)));
    }
    if (size(Split::test) > 0) {
        sizes += test_validates_ ? " (the test split)"
                                 : fmt::format(", {} for testing", format_count(size(Split::test)));
    }
    notes_ = {fmt::format("Read as {}: {}.", source_.format, sizes)};
    if (const std::string input = to_string(facts_.input); facts_.fit == Fit::resize) {
        notes_.push_back(
            fmt::format("Samples are converted to {}; the input block's shape sets that.", input));
    } else if (facts_.fit == Fit::patches) {
        notes_.push_back(
            fmt::format("Samples are taken in patches of {}, {} from each in an epoch, and "
                        "predicted in overlapping tiles; the input block's shape sets the size.",
                        input, draws_per_sample_));
    }
    if (!facts_.description.classes.empty()) {
        notes_.push_back(fmt::format("Classes: {}.",
                                     joined_at_most(facts_.description.classes, most_named, ", ")));
    }
    if (const std::int64_t empty = std::ranges::count(facts_.class_counts, 0);
        2 * empty > std::ssize(facts_.description.classes) && !settings_.description &&
        source_.classes.empty()) {
        notes_.push_back(fmt::format(
            "Labels run up to {}, so {} of the classes have no training sample. Unless they are "
            "quantities, look for a stray one.",
            facts_.description.classes.back(), format_count(empty)));
    }
    notes_.insert(notes_.end(), source_.notes.begin(), source_.notes.end());
    notes_.insert(notes_.end(), classes_.notes.begin(), classes_.notes.end());
    if (!unreadable_.empty()) {
        notes_.push_back(
            fmt::format("Skipped as unreadable: {}.", counted(std::ssize(unreadable_), "sample")));
    }
}

Sample Dataset::read_fitted(Split split, std::int64_t index) const {
    Sample sample =
        source_.splits[split].read(index, facts_.fit == Fit::resize ? facts_.input : Shape{});
    if (source_.labelling == Labelling::none) {
        sample.target = {};
    }
    return fit_to(std::move(sample), facts_.input, facts_.fit,
                  source_.labelling != Labelling::values);
}

Sample Dataset::sample(Split split, std::int64_t index) const {
    try {
        Sample found = read_fitted(split, index);
        if (!facts_.description.classes.empty()) {
            for (float& label : found.target.floats()) {
                label = classes_.number_of(label);
            }
        }
        return found;
    } catch (const InputError& error) {
        reject_at(settings_.path.string() + ": " + name(split, index), error);
    }
}

std::shared_ptr<const Sample> Dataset::cached_sample(Split split, std::int64_t index) const {
    return cache_->get({split, index}, [&] { return sample(split, index); });
}

std::filesystem::path Dataset::file(Split split, std::int64_t index) const {
    return source_.splits[split].file ? source_.splits[split].file(index) : "";
}

std::int64_t Dataset::first_piece(Split split, std::int64_t index) const {
    return facts_.fit == Fit::patches ? first_pieces_[split].at(index) : index;
}

std::optional<Tiling> Dataset::tiling(Split split, std::int64_t index) const {
    if (facts_.fit != Fit::patches || sizes_[split].at(index) == without_batch(facts_.input)) {
        return std::nullopt;
    }
    return Tiling(sizes_[split][index], without_batch(facts_.input));
}

Sample Dataset::piece(Split split, std::int64_t number) const {
    if (facts_.fit != Fit::patches) {
        return finish(sample(split, number));
    }
    const std::vector<std::int64_t>& firsts = first_pieces_[split];
    const std::int64_t index = std::ranges::upper_bound(firsts, number) - firsts.begin() - 1;
    const Tiling tiles(sizes_[split].at(index), without_batch(facts_.input));
    return finish(cut_sample(*cached_sample(split, index),
                             Frame{tiles.tile(), tiles.corner(number - firsts[index])}));
}

std::vector<std::int64_t> Dataset::shuffled_draws(std::int64_t epoch) const {
    std::vector<std::int64_t> samples(size(Split::training));
    std::iota(samples.begin(), samples.end(), 0);
    Random random(settings_.seed, fmt::format("epoch {}", epoch));
    random.shuffle(std::span(samples));
    std::vector<std::int64_t> draws(facts_.training_samples);
    for (std::int64_t place = 0; place < std::ssize(draws); ++place) {
        draws[place] =
            samples[place / draws_per_sample_] * draws_per_sample_ + place % draws_per_sample_;
    }
    const std::int64_t stretch = samples_at_a_time_ * draws_per_sample_;
    for (std::int64_t first = 0; first < std::ssize(draws); first += stretch) {
        random.shuffle(
            std::span(draws).subspan(first, std::min(stretch, std::ssize(draws) - first)));
    }
    return draws;
}

Sample Dataset::draw(std::int64_t number, std::int64_t epoch) const {
    const Augmentation& augmentation = settings_.augmentation;
    const std::int64_t index = number / draws_per_sample_;
    Random random(settings_.seed, fmt::format("draw {} {}", epoch, number));
    Frame frame{without_batch(facts_.input)};
    Sample drawn;
    if (facts_.fit == Fit::patches) {
        const auto whole = cached_sample(Split::training, index);
        frame = random_patch(*whole, frame.size, !facts_.description.classes.empty(), random);
        move_at_random(frame, augmentation, random);
        drawn = cut_sample(*whole, frame);
    } else {
        drawn = sample(Split::training, index);
        if (moves_pixels(augmentation) && !frame.size.empty()) {
            move_at_random(frame, augmentation, random);
            drawn = cut_sample(drawn, frame);
        }
    }
    drawn = finish(std::move(drawn));
    relight_at_random(drawn.input, augmentation, random);
    return drawn;
}

Sample Dataset::finish(Sample sample) const {
    if (const std::int64_t channels = std::ssize(facts_.description.normalization.mean);
        channels > 0 && channels != facts_.input.front()) {
        reject("{}: its samples are {}, but the model's data has {}", settings_.path.string(),
               to_string(facts_.input), counted(channels, "channel"));
    }
    normalize(sample.input, facts_.description.normalization);
    if (targets_input_) {
        sample.target = sample.input;
    }
    return sample;
}

Dataset load_dataset(const DataSettings& settings, const Monitor& monitor) {
    return load_source(open_source(settings, true), settings, monitor);
}

Dataset load_inputs(DataSettings settings, const Monitor& monitor) {
    settings.validation = 0;
    Source source = open_source(settings, false);
    settings.target.clear();
    source.labelling = Labelling::none;
    for (const Split split : {Split::validation, Split::test}) {
        if (source.splits[split].count > 0) {
            source.splits[Split::training] = std::exchange(source.splits[split], {});
        }
    }
    return load_source(std::move(source), settings, monitor);
}

void place_in_batch(const Sample& piece, std::int64_t row, Tensor& input, Tensor& target) {
    const std::span inputs = piece.input.floats();
    std::ranges::copy(inputs, input.floats().subspan(row * inputs.size(), inputs.size()).begin());
    if (target.shape().empty()) {
        return;
    }
    const std::span values = piece.target.floats();
    const std::size_t size = target.type().elements() / target.shape().front();
    if (target.type().dtype == DType::i32) {
        std::ranges::transform(values, &target.integers()[row * size],
                               [](float value) { return static_cast<std::int32_t>(value); });
    } else if (size == values.size()) {
        std::ranges::copy(values, &target.floats()[row * size]);
    } else {
        const std::span one_hot = target.floats().subspan(row * size, size);
        std::ranges::fill(one_hot, 0);
        for (std::size_t position = 0; position < values.size(); ++position) {
            if (values[position] >= 0) {
                one_hot[static_cast<std::size_t>(values[position]) * values.size() + position] = 1;
            }
            // An ignored position stays negative in every channel.
            for (std::size_t place = position; values[position] < 0 && place < size;
                 place += values.size()) {
                one_hot[place] = -1;
            }
        }
    }
}

}  // namespace tidemark
