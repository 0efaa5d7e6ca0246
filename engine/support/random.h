#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

namespace tidemark {

/// SplitMix64. Unlike <random>'s distributions, it draws the same numbers with every library.
class Random {
public:
    /// Each `purpose` gets its own stream, so adding a block does not change the other blocks'
    /// draws.
    Random(std::uint64_t seed, std::string_view purpose);

    std::uint64_t next();
    /// From 0 up to, but not including, `bound`.
    std::int64_t below(std::int64_t bound);
    float uniform(float low, float high);

    template <class T>
    void shuffle(std::span<T> items) {
        for (std::int64_t left = std::ssize(items); left > 1; --left) {
            std::swap(items[left - 1], items[below(left)]);
        }
    }

private:
    std::uint64_t state_;
};

}  // namespace tidemark
