// How a Dataset is read within its share of the memory.

#include <algorithm>
#include <thread>

#include "engine/data/dataset.h"

namespace tidemark {

void Dataset::measure_footprint(Bytes decoding_bytes, const DataUse& use) {
    DataFootprint& footprint = spec_.footprint;
    const Bytes share = footprint.share;
    Bytes example = bytes_for<float>(element_count(input_) + element_count(target_.shape));
    for (const Dataset& other : others_) {
        example +=
            bytes_for<float>(element_count(other.input_) + element_count(other.target_.shape));
        footprint.decoding += other.spec_.footprint.decoding;
    }
    // One that is too large to decode beside a step is decoded between two. The other cores are
    // busy training.
    if (!is_in_memory() && decoding_bytes <= std::max(share, 64 * mebibyte)) {
        prefetch_threads_ = std::clamp(std::thread::hardware_concurrency() / 4, 1U,
                                       count_decoders(decoding_bytes, share));
        prefetch_depth_ = std::max<Bytes>(std::min(share, 32 * mebibyte) / example, 1);
    }
    const unsigned threads = std::max(prefetch_threads_, 1U);
    if (!is_in_memory()) {
        decoders_ = std::make_shared<std::counting_semaphore<>>(threads);
    }
    footprint.decodes_ahead = prefetch_threads_ > 0;
    footprint.decoding += threads * decoding_bytes;

    Bytes cached = 0;
    std::int64_t examples = 0;
    for (const Split split : all_splits) {
        examples += first_example(split, size(split));
        if (split == Split::validation || use.purpose != DataUse::Purpose::training) {
            footprint.scored = std::max(footprint.scored, size(split));
        }
        for (const Shape& whole : sizes_[split]) {
            cached += bytes_for<float>((input_.front() + 1) * element_count(whole));
            if (footprint.largest.empty() ||
                element_count(whole) > element_count(footprint.largest)) {
                footprint.largest = whole;
            }
        }
    }
    // An epoch's order, and what it is made from.
    constexpr Bytes per_draw = 48;
    footprint.held += std::min(
        (ranked_classes_.empty() ? per_draw / 3 : per_draw) * spec_.training_samples, share / 2);
    // A thread holds an example twice while it makes it.
    footprint.held += std::min(cached, share) +
                      (std::min(prefetch_depth_, examples) + Bytes{2} * threads) * example;
}

}  // namespace tidemark
