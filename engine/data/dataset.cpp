#include "engine/data/dataset.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "engine/data/idx.h"
#include "engine/data/npz.h"
#include "engine/support/error.h"
#include "engine/support/files.h"
#include "engine/support/random.h"
#include "engine/support/text.h"

namespace tidemark {
namespace {

/// Larger integers are taken for quantities, not for classes.
constexpr float most_classes = 1'000'000;

std::vector<std::int64_t> all_places(const Array& array) {
    std::vector<std::int64_t> places(array.samples());
    std::iota(places.begin(), places.end(), 0);
    return places;
}

struct Range {
    float least = 0;
    float most = 0;
};

/// The range of the values, 0 included. Refuses values that are not finite.
Range scan(const Array& array, std::string_view what) {
    Range range;
    std::vector<float> values(element_count(array.sample_shape()));
    for (std::int64_t sample = 0; sample < array.samples(); ++sample) {
        array.read(sample, values);
        for (const float value : values) {
            if (!std::isfinite(value)) {
                reject("the {} of sample {} holds {}", what, sample, value);
            }
            range = {std::min(range.least, value), std::max(range.most, value)};
        }
    }
    return range;
}

/// How many classes the targets hold; 0 if they are not classes.
std::int64_t check_samples(const Samples& samples) {
    if (samples.x.shape.size() > 5) {
        reject("its samples are {}, but at most [C, D, H, W] is supported",
               to_string(samples.x.sample_shape()));
    }
    if (!samples.x.encoding.is_integer()) {
        scan(samples.x, "input");
    }
    const Range targets = scan(samples.y, "target");
    const bool are_classes =
        samples.y.encoding.is_integer() && targets.least >= 0 && targets.most < most_classes;
    return are_classes ? static_cast<std::int64_t>(targets.most) + 1 : 0;
}

/// Unsigned 8- and 16-bit integers are pixels, and are scaled to 0..1.
void read_input(const Array& x, std::int64_t place, std::span<float> to) {
    x.read(place, to);
    if (x.encoding.kind == Encoding::Kind::unsigned_integer && x.encoding.width <= 2) {
        const float white = x.encoding.width == 1 ? 255 : 65'535;
        std::ranges::transform(to, to.begin(), [=](float value) { return value / white; });
    }
}

void normalize(std::span<float> sample, const Normalization& by) {
    for (std::size_t channel = 0; channel < by.mean.size(); ++channel) {
        const std::size_t positions = sample.size() / by.mean.size();
        const float mean = by.mean[channel];
        const float deviation = by.deviation.at(channel);
        for (float& value : sample.subspan(channel * positions, positions)) {
            value = (value - mean) / deviation;
        }
    }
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

}  // namespace

Dataset::Dataset(Source source, const DataSettings& settings)
    : source_(std::move(source)), training_(all_places(source_.training.x)) {
    const auto& [x, y] = source_.training;
    facts_.input = x.shape.size() == 1 ? Shape{1} : x.sample_shape();
    facts_.target = y.sample_shape();
    std::int64_t classes = check_samples(source_.training);
    if (const auto& test = source_.validation) {
        if (test->x.sample_shape() != x.sample_shape() || test->y.sample_shape() != facts_.target) {
            reject(
                "its test split has samples of {} with targets of {}, unlike the training split's "
                "{} and {}",
                to_string(test->x.sample_shape()), to_string(test->y.sample_shape()),
                to_string(x.sample_shape()), to_string(facts_.target));
        }
        const std::int64_t test_classes = check_samples(*test);
        classes = classes == 0 || test_classes == 0 ? 0 : std::max(classes, test_classes);
        validation_ = all_places(test->x);
    }
    for (std::int64_t label = 0; label < classes; ++label) {
        facts_.classes.push_back(std::to_string(label));
    }
    if (!source_.validation) {
        hold_out(settings.validation, settings.seed);
    }
    facts_.training_samples = std::ssize(training_);
    facts_.validation_samples = std::ssize(validation_);
    if (settings.fixed_normalization) {
        facts_.normalization = *settings.fixed_normalization;
    } else if (settings.normalize) {
        facts_.normalization = measure_channels();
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

Normalization Dataset::measure_channels() const {
    const Extent extent(with_batch(std::ssize(training_), facts_.input));
    std::vector<float> sample(extent.channels * extent.positions);
    // Sums are taken about a value from the data, so that a large mean does not swamp the variance.
    std::vector<float> first = sample;
    read_input(source_.training.x, training_.front(), first);
    std::vector<double> sums(extent.channels);
    std::vector<double> squares(extent.channels);
    for (const std::int64_t place : training_) {
        read_input(source_.training.x, place, sample);
        for (std::int64_t c = 0; c < extent.channels; ++c) {
            const double origin = first[c * extent.positions];
            double sum = 0;
            double square = 0;
            for (const float value :
                 std::span(sample).subspan(c * extent.positions, extent.positions)) {
                sum += value - origin;
                square += (value - origin) * (value - origin);
            }
            sums[c] += sum;
            squares[c] += square;
        }
    }
    Normalization found;
    const auto count = static_cast<double>(extent.rows());
    for (std::int64_t c = 0; c < extent.channels; ++c) {
        const double shift = sums[c] / count;
        const auto deviation = static_cast<float>(std::sqrt(squares[c] / count - shift * shift));
        found.mean.push_back(static_cast<float>(first[c * extent.positions] + shift));
        found.deviation.push_back(std::isnormal(deviation) ? deviation : 1);  // a constant channel
    }
    return found;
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
        read_input(from.x, place, sample);
        normalize(sample, facts_.normalization);
        from.y.read(place, values);
        write_target(values, row, target);
    }
}

Dataset load_dataset(const DataSettings& settings) {
    Source source = read_source(settings.path);
    return within(settings.path.string(), [&] { return Dataset(std::move(source), settings); });
}

}  // namespace tidemark
