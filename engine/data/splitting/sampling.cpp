#include "engine/data/splitting/sampling.h"

namespace tidemark {

Indices balanced_draws(const SpooledVector<float>& classes, Random& random) {
    struct Member {
        float label = 0;
        std::int64_t place = 0;
    };
    const std::int64_t count = classes.size();
    SpooledVector<Member> members(classes.share());
    for (std::int64_t place = 0; place < count; ++place) {
        if (const float label = classes[place]; label >= 0) {
            members.push_back({label, place});
        }
    }
    members.sort(&Member::label);
    // Each class's first member, and how many it has.
    std::vector<std::pair<std::int64_t, std::int64_t>> extents;
    for_each_run(members, &Member::label, [&](std::int64_t first, std::int64_t end) {
        extents.emplace_back(first, end - first);
        random.shuffle(members, first, end - first);
    });
    random.shuffle(std::span(extents));  // decides which classes get the remainder

    Indices draws(classes.share());
    for (std::int64_t place = 0; place < count; ++place) {
        const auto [first, size] = extents.at(place % std::ssize(extents));
        const std::int64_t turn = place / std::ssize(extents);
        draws.push_back(members[first + turn % size].place + turn / size * count);
    }
    random.shuffle(draws, 0, count);
    return draws;
}

}  // namespace tidemark
