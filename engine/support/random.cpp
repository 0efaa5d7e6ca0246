#include "engine/support/random.h"

namespace tidemark {

Random::Random(std::uint64_t seed, std::string_view purpose) : state_(seed) {
    for (const char letter : purpose) {
        state_ = next() ^ static_cast<unsigned char>(letter);
    }
}

std::uint64_t Random::next() {
    state_ += 0x9e3779b97f4a7c15U;
    std::uint64_t bits = state_;
    bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31U);
}

std::int64_t Random::below(std::int64_t bound) {
    return static_cast<std::int64_t>(next() % static_cast<std::uint64_t>(bound));
}

float Random::uniform(float low, float high) {
    const float unit = static_cast<float>(next() >> 40U) * 0x1p-24f;
    return low + (high - low) * unit;
}

}  // namespace tidemark
