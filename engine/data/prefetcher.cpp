#include "engine/data/prefetcher.h"

#include <algorithm>

namespace tidemark {

Prefetcher::Prefetcher(const Dataset& data, Make make, std::int64_t first, std::int64_t end,
                       std::int64_t batch)
    : make_(std::move(make)), end_(end), next_to_take_(first), next_to_make_(first) {
    if (data.is_in_memory()) {
        return;
    }
    constexpr Bytes max_held = 32 * mebibyte;
    const Bytes example =
        bytes_for<float>(element_count(data.input_shape()) + element_count(data.target_shape()));
    ahead_ = std::clamp<std::int64_t>(max_held / example, 1, 2 * batch);
    // The other cores are busy training.
    for (unsigned count = std::clamp(std::thread::hardware_concurrency() / 4, 1U, 8U); count > 0;
         --count) {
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
