#pragma once

#include <condition_variable>
#include <functional>
#include <future>
#include <map>
#include <mutex>
#include <thread>

#include "engine/data/dataset.h"

namespace tidemark {

/// Makes a sequence of examples, ahead of need and on threads of its own if the data calls for
/// that. It holds two batches at most, and no more than the data allows.
class Prefetcher {
public:
    using Make = std::function<NamedTensors(std::int64_t place)>;

    /// For the places from `first` up to `end`, which are taken `batch` at a time.
    Prefetcher(const Dataset& data, Make make, std::int64_t first, std::int64_t end,
               std::int64_t batch);

    /// Throws what making it threw. Any but the next in order is made on the spot.
    NamedTensors take(std::int64_t place);

private:
    void work(const std::stop_token& stop);

    Make make_;
    std::int64_t end_;
    std::int64_t ahead_ = 0;
    std::mutex mutex_;
    std::condition_variable_any changed_;
    std::int64_t next_to_take_;
    std::int64_t next_to_make_;
    std::map<std::int64_t, std::future<NamedTensors>> started_;
    /// Last, so that they end before the rest is gone.
    std::vector<std::jthread> workers_;
};

}  // namespace tidemark
