#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>

#include "engine/data/source.h"
#include "engine/io/images/geometry.h"
#include "engine/support/spool.h"

namespace tidemark {

/// A whole sample, in memory or on disk, from which patches are cut.
class StoredSample {
public:
    /// Any target must have the input's positions.
    StoredSample(const Sample& sample, bool is_in_memory);

    /// Without the channels.
    Shape size() const { return without_batch(input_); }
    Bytes bytes() const { return values_.size(); }
    bool is_in_memory() const { return values_.is_in_memory(); }

    /// One of the target's values, in their order.
    float target_at(std::int64_t place) const;
    Sample patch(const Frame& frame) const;

private:
    Tensor patch_of(std::int64_t start, Shape shape, Frame frame) const;

    Shape input_;
    /// Empty if there is none.
    Shape target_;
    /// The input's, and then the target's.
    Spool values_;
};

/// Keeps the latest whole samples, so that a volume is not unpacked again for each of its patches.
/// Threads may share it.
class SampleCache {
public:
    using Key = std::pair<Split, std::int64_t>;

    /// Large samples that pass `in_memory` go to disk. The latest two are kept whatever their size.
    SampleCache(Bytes capacity, Bytes in_memory) : capacity_(capacity), max_in_memory_(in_memory) {}

    std::shared_ptr<const StoredSample> get(const Key& key, const std::function<Sample()>& read);

private:
    Bytes capacity_;
    Bytes max_in_memory_;
    std::mutex mutex_;
    std::map<Key, std::shared_ptr<const StoredSample>> samples_;
    /// Oldest first.
    std::deque<Key> order_;
    Bytes held_ = 0;
    Bytes in_memory_ = 0;
};

}  // namespace tidemark
