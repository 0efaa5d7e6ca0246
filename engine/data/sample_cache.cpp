#include "engine/data/sample_cache.h"

namespace tidemark {

std::shared_ptr<const Sample> SampleCache::get(const Key& key,
                                               const std::function<Sample()>& read) {
    const auto size_of = [](const Sample& sample) {
        return std::ssize(sample.input.bytes()) + std::ssize(sample.target.bytes());
    };
    std::unique_lock lock(mutex_);
    if (const auto found = samples_.find(key); found != samples_.end()) {
        return found->second;
    }
    lock.unlock();
    auto sample = std::make_shared<const Sample>(read());
    lock.lock();
    if (samples_.try_emplace(key, sample).second) {
        order_.push_back(key);
        held_ += size_of(*sample);
    }
    for (; held_ > capacity_ && order_.size() > 2; order_.pop_front()) {
        held_ -= size_of(*samples_.extract(order_.front()).mapped());
    }
    return sample;
}

}  // namespace tidemark
