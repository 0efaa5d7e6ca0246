#include "engine/data/splitting/sample_set.h"

namespace tidemark {

SampleSet::SampleSet() : SampleSet(SampleIds()) {}

SampleSet::SampleSet(SampleIds ids)
    : ids_(std::make_shared<const SampleIds>(
          std::ranges::adjacent_find(ids, std::greater_equal{}) == ids.end()
              ? std::move(ids)
              : distinct(std::move(ids)))) {}

// Hashes are spread evenly, so an id's value tells about where it lies, and few pages are read.
std::optional<std::int64_t> SampleSet::place_of(SampleId id) const {
    const SampleIds& all = ids();
    const auto guess =
        static_cast<std::int64_t>(static_cast<double>(id) * 0x1p-64 * static_cast<double>(size()));
    std::int64_t low = 0;
    std::int64_t high = 0;
    for (std::int64_t reach = 256;; reach *= 4) {
        low = std::max<std::int64_t>(guess - reach, 0);
        high = std::min(guess + reach, size());
        if ((low == 0 || all[low] <= id) && (high == size() || all[high] > id)) {
            break;
        }
    }
    while (high - low > 1) {
        const std::int64_t middle = (low + high) / 2;
        (all[middle] <= id ? low : high) = middle;
    }
    return low < high && all[low] == id ? std::optional(low) : std::nullopt;
}

}  // namespace tidemark
