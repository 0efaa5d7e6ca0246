#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>

#include "engine/data/source.h"

namespace tidemark {

/// Keeps the latest whole samples, so that a volume is not unpacked again for each of its patches.
/// Threads may share it.
class SampleCache {
public:
    using Key = std::pair<Split, std::int64_t>;

    /// The latest two are kept whatever their size.
    explicit SampleCache(Bytes capacity) : capacity_(capacity) {}

    std::shared_ptr<const Sample> get(const Key& key, const std::function<Sample()>& read);

private:
    Bytes capacity_;
    std::mutex mutex_;
    std::map<Key, std::shared_ptr<const Sample>> samples_;
    /// Oldest first.
    std::deque<Key> order_;
    Bytes held_ = 0;
};

}  // namespace tidemark
