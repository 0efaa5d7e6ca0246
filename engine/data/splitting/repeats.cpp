#include "engine/data/splitting/repeats.h"

#include <cmath>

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

/// The samples' inputs.
struct Contents {
    std::int64_t distinct = 0;
    /// Of two samples that have the same, in either order.
    double pairs = 0;
};

Contents count_contents(const SplitScan& found) {
    SampleIds ids(found.samples.share());
    found.samples.for_each(
        [&](const ScannedSample& sample) { ids.push_back(sample.identity.content); });
    ids.sort();
    Contents contents;
    for_each_run(ids, std::identity{}, [&](std::int64_t first, std::int64_t end) {
        ++contents.distinct;
        contents.pairs += static_cast<double>(end - first) * static_cast<double>(end - first - 1);
    });
    return contents;
}

struct PlacedId {
    SampleId id = 0;
    std::int64_t place = 0;
};

/// As number_repeats() gives them, in no order.
SpooledVector<PlacedId> numbered_ids(const SplitScan& found) {
    struct Entry {
        SampleId content = 0;
        std::uint64_t target = 0;
        std::int64_t place = 0;

        auto key() const { return std::pair(content, target); }
    };
    SpooledVector<Entry> entries(found.samples.share());
    found.samples.for_each([&](const ScannedSample& sample) {
        entries.push_back({sample.identity.content, sample.target_hash, entries.size()});
    });
    entries.sort(&Entry::key);
    SpooledVector<PlacedId> ids(entries.share());
    for_each_run(entries, &Entry::key, [&](std::int64_t first, std::int64_t end) {
        for (std::int64_t rank = first; rank < end; ++rank) {
            const auto [content, target, place] = entries[rank];
            ids.push_back({content ^ scrambled(target + (rank - first)), place});
        }
    });
    return ids;
}

}  // namespace

std::int64_t count_repeats(const SplitScan& found) {
    return found.samples.size() - count_contents(found).distinct;
}

SampleIds number_repeats(const SplitScan& found) {
    SpooledVector<PlacedId> placed = numbered_ids(found);
    placed.sort(&PlacedId::place);
    SampleIds ids(placed.share());
    std::ranges::transform(placed, std::back_inserter(ids), &PlacedId::id);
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
    SpooledVector<PlacedId> some = numbered_ids(found);
    some.sort(&PlacedId::id);
    some.truncate(std::min(
        some.size(), std::clamp<std::int64_t>(4'000'000 / std::ssize(first.floats()), 200, 4000)));
    std::vector<std::vector<float>> columns(width);
    for (const auto [id, place] : some) {
        const Tensor input = read(found.samples[place].index).input;
        for (std::size_t column = 0; column < width; ++column) {
            columns[column].push_back(input.floats()[column]);
        }
    }
    const auto count = static_cast<double>(found.samples.size());
    double equals = count;
    for (std::size_t column = 0; column < width && equals >= 1; ++column) {
        equals *= chance_of_equals(std::move(columns[column]));
    }
    // Far more equals than chance gives, among many different inputs, are copies too.
    const auto [inputs, pairs] = count_contents(found);
    return equals >= 1 && (inputs < few_inputs || pairs / count <= 2 * equals);
}

}  // namespace tidemark
