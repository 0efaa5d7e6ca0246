#include "engine/data/feeding/sample_cache.h"

#include <algorithm>

namespace tidemark {
namespace {

Bytes size_of(const Sample& sample) {
    return std::ssize(sample.input.bytes()) + std::ssize(sample.target.bytes());
}

}  // namespace

StoredSample::StoredSample(const Sample& sample, bool is_in_memory)
    : input_(sample.input.shape()),
      target_(sample.target.floats().empty() ? Shape{} : sample.target.shape()),
      values_(is_in_memory ? size_of(sample) : 0, size_of(sample)) {
    values_.write(0, sample.input.floats());
    values_.write(element_count(input_), sample.target.floats());
}

float StoredSample::target_at(std::int64_t place) const {
    float value = 0;
    values_.read(element_count(input_) + place, std::span(&value, 1));
    return value;
}

Sample StoredSample::patch(const Frame& frame) const {
    return {patch_of(0, input_, frame),
            target_.empty() ? Tensor() : patch_of(element_count(input_), target_, frame)};
}

/// Reads the box that the frame covers, row by row, and cuts the frame from that.
Tensor StoredSample::patch_of(std::int64_t start, Shape shape, Frame frame) const {
    const Shape whole = size();
    Shape low(whole.size());
    for (std::size_t axis = 0; axis < whole.size(); ++axis) {
        const auto inside = [&](std::int64_t at) {
            return std::clamp<std::int64_t>(at, 0, whole[axis] - 1);
        };
        low[axis] = inside(frame.corner[axis]);
        shape[shape.size() - whole.size() + axis] =
            inside(frame.corner[axis] + frame.size[axis] - 1) - low[axis] + 1;
        frame.corner[axis] -= low[axis];
    }
    const auto [depth, height, width] = as_three(whole, 1);
    const auto [front, top, left] = as_three(low, 0);
    const auto [planes, rows, columns] = as_three(last_axes(shape, whole.size()), 1);
    Tensor box(TensorType{std::move(shape)});
    for (std::int64_t row = 0; row < box.type().elements() / columns; ++row) {
        const std::int64_t plane = row / rows / planes * depth + front + row / rows % planes;
        values_.read(start + (plane * height + top + row % rows) * width + left,
                     box.floats().subspan(row * columns, columns));
    }
    return cut(box, frame);
}

std::shared_ptr<const StoredSample> SampleCache::get(const Key& key,
                                                     const std::function<Sample()>& read) {
    // Each takes a file descriptor, and a smaller one is quickly decoded again.
    constexpr Bytes min_on_disk = 2 * mebibyte;
    std::unique_lock lock(mutex_);
    if (const auto found = samples_.find(key); found != samples_.end()) {
        return found->second;
    }
    const Bytes room = max_in_memory_ - in_memory_;
    lock.unlock();
    auto stored = [&] {
        const Sample sample = read();
        return std::make_shared<const StoredSample>(sample,
                                                    size_of(sample) <= std::max(room, min_on_disk));
    }();
    lock.lock();
    const auto count = [&](const StoredSample& sample, int sign) {
        held_ += sign * sample.bytes();
        in_memory_ += sample.is_in_memory() ? sign * sample.bytes() : 0;
    };
    if (samples_.try_emplace(key, stored).second) {
        order_.push_back(key);
        count(*stored, 1);
    }
    for (; (held_ > capacity_ || in_memory_ > max_in_memory_) && order_.size() > 2;
         order_.pop_front()) {
        count(*samples_.extract(order_.front()).mapped(), -1);
    }
    return stored;
}

}  // namespace tidemark
