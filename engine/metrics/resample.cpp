#include "engine/metrics/resample.h"

#include <array>
#include <numbers>

namespace tidemark {

GroupWeights::GroupWeights(std::int64_t groups, Random& random) {
    if (constexpr std::int64_t max_drawn = 100'000; groups > max_drawn) {
        salt_ = random.next() | 1U;
        return;
    }
    drawn_.resize(groups);
    for (std::int64_t draw = 0; draw < groups; ++draw) {
        ++drawn_[random.below(groups)];
    }
}

std::int32_t GroupWeights::poisson(std::uint64_t bits) {
    // The distribution function, in 31 bits.
    constexpr auto bounds = [] {
        std::array<std::int32_t, 8> found{};
        double chance = 1 / std::numbers::e;
        double sum = 0;
        for (std::size_t count = 0; count < found.size(); ++count) {
            sum += chance;
            chance /= static_cast<double>(count + 1);
            found.at(count) = static_cast<std::int32_t>(sum * 0x1p31);
        }
        return found;
    }();
    const auto draw = static_cast<std::int32_t>(bits >> 33U);
    std::int32_t count = 0;
    for (const std::int32_t bound : bounds) {
        count += draw >= bound ? 1 : 0;
    }
    return count;
}

}  // namespace tidemark
