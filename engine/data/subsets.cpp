#include "engine/data/subsets.h"

#include <algorithm>
#include <memory>

#include <fmt/core.h>

namespace tidemark {

namespace {

/// Samples that have the functions that `like` has, each as `forward` makes it of that member.
template <class Forward>
Samples forwarding(std::int64_t count, const Samples& like, const Forward& forward) {
    const auto if_set = [&]<class Function>(Function Samples::* member) {
        return like.*member ? Function(forward(member)) : Function();
    };
    return {count,
            if_set(&Samples::read),
            if_set(&Samples::name),
            if_set(&Samples::label),
            if_set(&Samples::file),
            if_set(&Samples::row),
            if_set(&Samples::identity)};
}

}  // namespace

Samples subset(const Samples& samples, Indices indices) {
    const auto kept = std::make_shared<const Indices>(std::move(indices));
    return forwarding(std::ssize(*kept), samples, [&](auto member) {
        return [kept, function = samples.*member](std::int64_t index, const auto&... rest) {
            return function((*kept)[index], rest...);
        };
    });
}

Samples concatenated(const BySplit<Samples>& splits) {
    const Samples& largest = *std::ranges::max_element(splits.items, {}, &Samples::count);
    std::int64_t count = 0;
    for (const Samples& samples : splits.items) {
        count += samples.count;
    }
    if (count == largest.count) {
        return largest;
    }
    const auto shared = std::make_shared<const BySplit<Samples>>(splits);
    const auto locate = [shared](std::int64_t index) {
        const auto* split = all_splits.begin();
        for (; *split != Split::test && index >= (*shared)[*split].count; ++split) {
            index -= (*shared)[*split].count;
        }
        return std::pair(*split, index);
    };
    Samples all = forwarding(count, largest, [&](auto member) {
        return [=](std::int64_t index, const auto&... rest) {
            const auto [split, own] = locate(index);
            return ((*shared)[split].*member)(own, rest...);
        };
    });
    if (!all.file) {
        all.name = [locate, name = all.name](std::int64_t index) {
            return fmt::format("{} {}", name_of(locate(index).first), name(index));
        };
    }
    return all;
}

}  // namespace tidemark
