#include "engine/data/inputs.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/support/error.h"

namespace tidemark {

ValueRange scan(const Array& array, std::string_view what) {
    ValueRange range;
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

void check_inputs(const Array& x) {
    if (x.shape.size() > 5) {
        reject("its samples are {}, but at most [C, D, H, W] is supported",
               to_string(x.sample_shape()));
    }
    if (!x.encoding.is_integer()) {
        scan(x, "input");
    }
}

Shape input_shape(const Array& x) {
    return x.shape.size() == 1 ? Shape{1} : x.sample_shape();
}

std::vector<std::int64_t> all_places(const Array& array) {
    std::vector<std::int64_t> places(array.samples());
    std::iota(places.begin(), places.end(), 0);
    return places;
}

Normalization measure_channels(const Array& x, std::span<const std::int64_t> places) {
    const Extent extent(with_batch(std::ssize(places), input_shape(x)));
    std::vector<float> sample(extent.channels * extent.positions);
    // Sums are taken about a value from the data, so that a large mean does not swamp the variance.
    std::vector<float> first = sample;
    read_input(x, places.front(), {}, first);
    std::vector<double> sums(extent.channels);
    std::vector<double> squares(extent.channels);
    for (const std::int64_t place : places) {
        read_input(x, place, {}, sample);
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

void read_input(const Array& x, std::int64_t place, const Normalization& by, std::span<float> to) {
    x.read(place, to);
    if (x.encoding.kind == Encoding::Kind::unsigned_integer && x.encoding.width <= 2) {
        const float white = x.encoding.width == 1 ? 255 : 65'535;
        std::ranges::transform(to, to.begin(), [=](float value) { return value / white; });
    }
    for (std::size_t channel = 0; channel < by.mean.size(); ++channel) {
        const std::size_t positions = to.size() / by.mean.size();
        const float mean = by.mean[channel];
        const float deviation = by.deviation.at(channel);
        for (float& value : to.subspan(channel * positions, positions)) {
            value = (value - mean) / deviation;
        }
    }
}

}  // namespace tidemark
