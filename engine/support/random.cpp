#include "engine/support/random.h"

#include <cmath>
#include <numbers>

namespace tidemark {

Random::Random(std::uint64_t seed, std::string_view purpose) : state_(seed) {
    for (const char letter : purpose) {
        state_ = next() ^ static_cast<unsigned char>(letter);
    }
}

std::uint64_t Random::next() {
    return scrambled(std::exchange(state_, state_ + golden_gamma));
}

std::int64_t Random::below(std::int64_t bound) {
    return static_cast<std::int64_t>(next() % static_cast<std::uint64_t>(bound));
}

float Random::uniform(float low, float high) {
    const float unit = static_cast<float>(next() >> 40U) * 0x1p-24f;
    return low + (high - low) * unit;
}

// The Box-Muller transform.
float Random::normal() {
    const double radius = std::sqrt(-2 * std::log(1 - double{uniform(0, 1)}));
    return static_cast<float>(radius * std::cos(2 * std::numbers::pi * uniform(0, 1)));
}

}  // namespace tidemark
