#include "engine/data/splitting/sampling.h"

#include <map>

namespace tidemark {

std::vector<std::int64_t> balanced_draws(std::span<const float> classes, Random& random) {
    const std::int64_t count = std::ssize(classes);
    std::map<float, std::vector<std::int64_t>> by_class;
    for (std::int64_t place = 0; place < count; ++place) {
        if (classes[place] >= 0) {
            by_class[classes[place]].push_back(place);
        }
    }
    std::vector<std::span<std::int64_t>> members;
    for (auto& [label, places] : by_class) {
        random.shuffle(members.emplace_back(places));
    }
    random.shuffle(std::span(members));  // decides which classes get the remainder

    std::vector<std::int64_t> draws(count);
    for (std::int64_t place = 0; place < count; ++place) {
        const std::span own = members.at(place % std::ssize(members));
        const std::int64_t turn = place / std::ssize(members);
        draws[place] = own[turn % std::ssize(own)] + turn / std::ssize(own) * count;
    }
    random.shuffle(std::span(draws));
    return draws;
}

}  // namespace tidemark
