#pragma once

#include "engine/infer/inference.h"

namespace tidemark {

/// An epoch's training batches, in order, from the one at `first` on.
class EpochBatches {
public:
    /// The data must outlive it.
    EpochBatches(const Dataset& data, std::int64_t epoch, std::int64_t size, std::int64_t first = 0)
        : data_(data),
          draws_(data.draws_of(epoch)),
          size_(size),
          place_(first * size),
          examples_(
              data, [this, &data, epoch](std::int64_t at) { return data.draw(draws_[at], epoch); },
              place_, std::ssize(draws_), size) {}

    /// In the shortest of the plan's shapes that it fits.
    Batch next(const Plan& plan) {
        const std::int64_t first = place_;
        place_ += size_;
        Batch batch = batch_from(examples_, first, std::min(size_, std::ssize(draws_) - first));
        if (!data_.spec().buckets.empty()) {
            std::int64_t longest = 0;
            draws_.for_each(first, first + batch.samples, [&](std::int64_t draw) {
                longest =
                    std::max(longest, data_.length(Split::training, data_.sample_of_draw(draw)));
            });
            batch.shapes = plan.shapes_for(longest);
        }
        return batch;
    }

private:
    const Dataset& data_;
    Indices draws_;
    std::int64_t size_;
    std::int64_t place_;
    Prefetcher examples_;
};

}  // namespace tidemark
