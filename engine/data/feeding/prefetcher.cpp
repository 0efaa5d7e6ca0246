#include "engine/data/feeding/prefetcher.h"

#include <algorithm>

namespace tidemark {

Prefetcher::Prefetcher(const Dataset& data, Make make, std::int64_t first, std::int64_t end,
                       std::int64_t batch)
    : make_(std::move(make)), end_(end), next_to_take_(first), next_to_make_(first) {
    ahead_ = std::min(data.prefetch_depth(), 2 * batch);
    for (unsigned count = data.prefetch_threads(); count > 0; --count) {
        workers_.emplace_back([this](const std::stop_token& stop) { work(stop); });
    }
}

NamedTensors Prefetcher::take(std::int64_t place) {
    if (workers_.empty() || place != next_to_take_) {
        return make_(place);
    }
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return started_.contains(place); });
    std::future<NamedTensors> example = std::move(started_.extract(place).mapped());
    ++next_to_take_;
    lock.unlock();
    changed_.notify_all();
    return example.get();
}

void Prefetcher::work(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [&] {
        return next_to_make_ < std::min(end_, next_to_take_ + ahead_);
    }) && !stop.stop_requested()) {
        const std::int64_t place = next_to_make_++;
        std::packaged_task<NamedTensors()> task([&] { return make_(place); });
        started_[place] = task.get_future();
        lock.unlock();
        changed_.notify_all();
        task();
        lock.lock();
    }
}

}  // namespace tidemark
