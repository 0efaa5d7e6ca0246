#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

namespace tidemark {

constexpr std::uint64_t golden_gamma = 0x9e3779b97f4a7c15U;

/// What SplitMix64 draws from that state.
constexpr std::uint64_t scrambled(std::uint64_t bits) {
    bits += golden_gamma;
    bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31U);
}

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
    /// With a mean of 0 and a deviation of 1.
    float normal();

    template <class T>
    void shuffle(std::span<T> items) {
        for (std::int64_t left = std::ssize(items); left > 1; --left) {
            std::swap(items[left - 1], items[below(left)]);
        }
    }

    /// In the same way, a part of a list that hands out no references.
    template <class List>
    void shuffle(List& list, std::int64_t first, std::int64_t count) {
        for (std::int64_t left = count; left > 1; --left) {
            list.swap_entries(first + left - 1, first + below(left));
        }
    }

private:
    std::uint64_t state_;
};

}  // namespace tidemark
