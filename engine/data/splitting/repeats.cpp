#include "engine/data/splitting/repeats.h"

#include <cmath>
#include <numeric>

#include "engine/support/random.h"

namespace tidemark {

namespace {

/// That two of the values are equal.
double chance_of_equals(std::vector<float> values) {
    // A gap is a value like any other.
    std::ranges::replace_if(values, [](float value) { return std::isnan(value); }, INFINITY);
    std::ranges::sort(values);
    double pairs = 0;
    for (std::size_t place = 1, equals = 0; place < values.size(); ++place) {
        equals = values[place] == values[place - 1] ? equals + 1 : 0;
        pairs += static_cast<double>(equals);
    }
    const auto count = static_cast<double>(values.size());
    return 2 * pairs / (count * (count - 1));
}

}  // namespace

std::int64_t count_repeats(const SplitScan& found) {
    std::vector<SampleId> contents;
    contents.reserve(found.samples.size());
    for (const ScannedSample& sample : found.samples) {
        contents.push_back(sample.identity.content);
    }
    std::ranges::sort(contents);
    return std::ssize(std::ranges::unique(contents));
}

std::vector<SampleId> number_repeats(const SplitScan& found) {
    const auto key_of = [&](std::size_t place) {
        return std::pair(found.samples[place].identity.content, found.samples[place].target_hash);
    };
    std::vector<std::size_t> order(found.samples.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, key_of);
    std::vector<SampleId> ids(order.size());
    for (std::size_t rank = 0, number = 0; rank < order.size(); ++rank) {
        const auto [content, target] = key_of(order[rank]);
        number = rank > 0 && key_of(order[rank - 1]) == key_of(order[rank]) ? number + 1 : 0;
        ids[order[rank]] = content ^ scrambled(target + number);
    }
    return ids;
}

bool repeat_by_chance(const SplitScan& found, const ReadSample& read) {
    const Tensor first = read(found.samples.front().index).input;
    const std::size_t width = first.floats().size();
    if (constexpr std::size_t smallest_image = 64;
        first.shape().size() > 1 && width >= smallest_image) {
        return false;
    }
    // Some samples, chosen alike in any order of the rows.
    const std::vector<SampleId> ids = number_repeats(found);
    std::vector<std::size_t> some(ids.size());
    std::iota(some.begin(), some.end(), 0);
    std::ranges::sort(some, {}, [&](std::size_t place) { return ids[place]; });
    some.resize(std::min(some.size(), std::clamp<std::size_t>(4'000'000 / width, 200, 4000)));
    std::vector<std::vector<float>> columns(width);
    for (const std::size_t place : some) {
        const Tensor input = read(found.samples[place].index).input;
        for (std::size_t column = 0; column < width; ++column) {
            columns[column].push_back(input.floats()[column]);
        }
    }
    auto equals = static_cast<double>(ids.size());
    for (std::size_t column = 0; column < width && equals >= 1; ++column) {
        equals *= chance_of_equals(std::move(columns[column]));
    }
    // Far more equals than chance gives, among many different inputs, are copies too.
    std::map<SampleId, double> counts;
    double pairs = 0;
    for (const ScannedSample& sample : found.samples) {
        pairs += 2 * counts[sample.identity.content]++;
    }
    return equals >= 1 &&
           (counts.size() < few_inputs || pairs / static_cast<double>(ids.size()) <= 2 * equals);
}

}  // namespace tidemark
