#include "engine/data/labels/void_labels.h"

#include <algorithm>

namespace tidemark {

namespace {

/// Levels that are meant for the eye lie apart. Numbers come in runs, even where many are missing.
bool are_numbers(const std::set<float>& labels) {
    const auto is_next = [](float one, float next) { return next == one + 1; };
    return *labels.begin() >= 0 &&
           (!are_sparse(labels) || std::ranges::adjacent_find(labels, is_next) != labels.end());
}

}  // namespace

bool are_sparse(const std::set<float>& labels) {
    return *labels.rbegin() >= std::max(32.0f, 2 * static_cast<float>(labels.size()));
}

bool are_signs(const std::set<float>& labels) {
    return labels == std::set{-1.0f, 1.0f};
}

std::set<float> customary_voids(const std::set<float>& labels, Labelling labelling) {
    // The outline in Pascal VOC's masks, once they are saved without their palette.
    constexpr float outline_colour = -0xe0e0c0;
    std::set<float> voids;
    std::set<float> rest;
    for (const float label : labels) {
        const bool is_void = labelling == Labelling::codes
                                 ? label == outline_colour && labels.size() > 2
                                 : label < 0 && !are_signs(labels);
        (is_void ? voids : rest).insert(label);
    }
    if (rest.size() > 2) {
        const float top = rest.extract(std::prev(rest.end())).value();
        if ((top == 255 || top == 65'535) && *rest.rbegin() < top - 4 && are_numbers(rest)) {
            voids.insert(top);
        }
    }
    return voids;
}

}  // namespace tidemark
