#pragma once

#include "engine/infer/inference.h"

namespace tidemark {

/// An epoch's training batches, in order, from the one at `first` on.
class EpochBatches {
public:
    /// The data must outlive it.
    EpochBatches(const Dataset& data, std::int64_t epoch, std::int64_t size, std::int64_t first = 0)
        : draws_(data.draws_of(epoch)),
          size_(size),
          place_(first * size),
          examples_(
              data, [this, &data, epoch](std::int64_t at) { return data.draw(draws_[at], epoch); },
              place_, std::ssize(draws_), size) {}

    Batch next() {
        const std::int64_t first = place_;
        place_ += size_;
        return batch_from(examples_, first, std::min(size_, std::ssize(draws_) - first));
    }

private:
    std::vector<std::int64_t> draws_;
    std::int64_t size_;
    std::int64_t place_;
    Prefetcher examples_;
};

}  // namespace tidemark
