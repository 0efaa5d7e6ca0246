#include "engine/data/dataset.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "engine/data/idx.h"
#include "engine/data/inputs.h"
#include "engine/data/npy.h"
#include "engine/data/npz.h"
#include "engine/data/synthetic.h"
#include "engine/support/error.h"
#include "engine/support/files.h"
#include "engine/support/random.h"
#include "engine/support/text.h"

namespace tidemark {
namespace {

/// Larger integers are taken for quantities, not for classes.
constexpr float most_classes = 1'000'000;

/// Widens the targets' range in `facts`, and returns whether they are integers.
bool check_samples(const Samples& samples, DataFacts& facts) {
    check_inputs(samples.x);
    const ValueRange targets = scan(samples.y, "target");
    facts.least_target = std::min(facts.least_target, targets.least);
    facts.most_target = std::max(facts.most_target, targets.most);
    return samples.y.encoding.is_integer();
}

void write_target(std::span<const float> values, std::size_t row, Tensor& target) {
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
            one_hot[static_cast<std::size_t>(values[position]) * values.size() + position] = 1;
        }
    }
}

Source read_source(const std::filesystem::path& path) {
    if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) {
        return read_idx_folder(path);
    }
    const std::string start = within(path.string(), [&] { return read_file_start(path, 8); });
    if (may_be_npz(start)) {
        return read_npz(path);
    }
    if (may_be_idx(start)) {
        return read_idx_pair(path);
    }
    reject("{}: is neither an .npz archive nor an IDX file", path.string());
}

Array read_inputs(const std::filesystem::path& path) {
    if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) {
        Source source = read_idx_folder(path);
        return std::move(source.validation ? source.validation->x : source.training.x);
    }
    const std::string start = within(path.string(), [&] { return read_file_start(path, 8); });
    if (may_be_npz(start)) {
        return read_npz_inputs(path);
    }
    if (may_be_npy(start)) {
        return read_npy_file(path);
    }
    if (may_be_idx(start)) {
        return read_idx_images(path);
    }
    reject("{}: is not an .npz archive, an .npy array or an IDX file", path.string());
}

}  // namespace

Dataset::Dataset(Source source, const DataSettings& settings)
    : source_(std::move(source)),
      training_(all_places(source_.training.x)),
      targets_input_(settings.target == "input") {
    const auto& [x, y] = source_.training;
    facts_.input = input_shape(x);
    facts_.target = y.sample_shape();
    bool are_integers = check_samples(source_.training, facts_);
    if (const auto& test = source_.validation) {
        if (test->x.sample_shape() != x.sample_shape() || test->y.sample_shape() != facts_.target) {
            reject(
                "its test split has samples of {} with targets of {}, unlike the training split's "
                "{} and {}",
                to_string(test->x.sample_shape()), to_string(test->y.sample_shape()),
                to_string(x.sample_shape()), to_string(facts_.target));
        }
        are_integers = check_samples(*test, facts_) && are_integers;
        validation_ = all_places(test->x);
    }
    const bool are_classes =
        are_integers && facts_.least_target >= 0 && facts_.most_target < most_classes;
    for (int label = 0; are_classes && label <= static_cast<int>(facts_.most_target); ++label) {
        facts_.classes.push_back(source_.classes.empty() ? std::to_string(label)
                                                         : source_.classes.at(label));
    }
    if (!source_.validation) {
        hold_out(settings.validation, settings.seed);
    }
    facts_.training_samples = std::ssize(training_);
    facts_.validation_samples = std::ssize(validation_);
    if (settings.fixed_normalization) {
        facts_.normalization = *settings.fixed_normalization;
    } else if (settings.normalize) {
        facts_.normalization = measure_channels(x, training_);
    }
    if (targets_input_) {
        facts_.target = facts_.input;
        facts_.classes.clear();
        facts_.least_target = facts_.normalization.mean.empty() ? 0 : -1;
        facts_.most_target = 1;
    }
}

// Takes evenly spaced samples from a shuffled list that is sorted by class, so that each class
// gives up its share to within one sample.
void Dataset::hold_out(double share, std::uint64_t seed) {
    std::vector<std::int64_t> places = std::exchange(training_, {});
    Random(seed, "split").shuffle(std::span(places));
    if (!facts_.classes.empty() && element_count(facts_.target) == 1) {
        std::vector<float> labels(places.size());
        source_.training.y.read(0, labels);
        std::ranges::stable_sort(places, {}, [&](std::int64_t place) { return labels[place]; });
    }
    const std::int64_t total = std::ssize(places);
    const std::int64_t held =
        std::min<std::int64_t>(std::llround(share * static_cast<double>(total)), total - 1);
    std::int64_t owed = total / 2;
    for (const std::int64_t place : places) {
        owed += held;
        (owed >= total ? validation_ : training_).push_back(place);
        owed %= total;
    }
    std::ranges::sort(training_);
    std::ranges::sort(validation_);
}

void Dataset::fill(Split split, std::span<const std::int64_t> samples, Tensor& input,
                   Tensor& target) const {
    const bool held_out = split == Split::validation;
    const Samples& from = held_out && source_.validation ? *source_.validation : source_.training;
    const std::size_t size = element_count(facts_.input);
    std::vector<float> values(element_count(facts_.target));
    for (std::size_t row = 0; row < samples.size(); ++row) {
        const std::int64_t place = (held_out ? validation_ : training_).at(samples[row]);
        const std::span sample = input.floats().subspan(row * size, size);
        read_input(from.x, place, facts_.normalization, sample);
        if (targets_input_) {
            write_target(sample, row, target);
            continue;
        }
        from.y.read(place, values);
        write_target(values, row, target);
    }
}

Dataset load_dataset(const DataSettings& settings) {
    Source source =
        settings.synthetic().empty() ? read_source(settings.path) : generate(settings.synthetic());
    return within(settings.path.string(), [&] { return Dataset(std::move(source), settings); });
}

Array load_inputs(const std::filesystem::path& path) {
    Array x = read_inputs(path);
    within(path.string(), [&] { check_inputs(x); });
    return x;
}

}  // namespace tidemark
