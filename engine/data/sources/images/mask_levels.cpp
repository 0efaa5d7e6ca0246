#include "engine/data/sources/images/mask_levels.h"

#include <algorithm>
#include <cmath>

#include "engine/data/labels/classes.h"
#include "engine/io/images/mask.h"
#include "engine/support/error.h"

namespace tidemark {

namespace {

/// How far JPEG moves a pixel inside an area, and how far apart levels must be.
constexpr int jpeg_noise = 16;
constexpr int level_gap = 24;
constexpr std::size_t max_levels = 64;

/// In the channel where they differ most.
int label_distance(float one, float other) {
    const std::array a = colour_of(one);
    const std::array b = colour_of(other);
    return std::max({std::abs(a[0] - b[0]), std::abs(a[1] - b[1]), std::abs(a[2] - b[2])});
}

int brightness_of(float label) {
    const auto [red, green, blue] = colour_of(label);
    return 3 * red + 6 * green + blue;
}

/// JPEG keeps brightness better than hue, so that counts for more.
float nearest_level(float label, std::span<const float> levels) {
    return std::ranges::min(levels, {}, [&](float level) {
        return 10 * label_distance(label, level) +
               std::abs(brightness_of(label) - brightness_of(level));
    });
}

int distance_to_levels(float label, std::span<const float> levels) {
    int min = 256;
    for (const float level : levels) {
        min = std::min(min, label_distance(label, level));
    }
    return min;
}

/// Calls `visit(place)` for the pixels of the same slice within `reach` of a place.
template <class Visit>
void for_each_near(const Shape& size, std::int64_t place, std::int64_t reach, const Visit& visit) {
    const std::int64_t width = size.back();
    const std::int64_t height = size[size.size() - 2];
    const std::int64_t x = place % width;
    const std::int64_t y = place / width % height;
    for (std::int64_t dy = -std::min(y, reach); dy <= std::min(height - 1 - y, reach); ++dy) {
        for (std::int64_t dx = -std::min(x, reach); dx <= std::min(width - 1 - x, reach); ++dx) {
            visit(place + dy * width + dx);
        }
    }
}

/// How far a pixel's neighbours are from it at most.
int roughness_at(const Tensor& mask, std::int64_t place) {
    const std::span labels = mask.floats();
    int max = 0;
    for_each_near(mask.shape(), place, 1, [&](std::int64_t near) {
        if (labels[near] != labels[place]) {
            max = std::max(max, label_distance(labels[near], labels[place]));
        }
    });
    return max;
}

bool is_on_slope(const Tensor& mask, std::int64_t place) {
    const int own = brightness_of(mask.floats()[place]);
    int min = own;
    int max = own;
    for_each_near(mask.shape(), place, 1, [&](std::int64_t near) {
        min = std::min(min, brightness_of(mask.floats()[near]));
        max = std::max(max, brightness_of(mask.floats()[near]));
    });
    return min < own && own < max;
}

/// An edge between two levels passes through those in between. So a pixel on an edge chooses only
/// among the areas around it.
void settle_edges(const Tensor& mask, int noise, Tensor& result) {
    const std::span levels = result.floats();
    std::vector<bool> is_inside(levels.size());
    for (std::int64_t place = 0; place < std::ssize(levels); ++place) {
        is_inside[place] = roughness_at(mask, place) <= noise;
    }
    std::vector<float> around;
    for (std::int64_t place = 0; place < std::ssize(levels); ++place) {
        if (is_inside[place]) {
            continue;
        }
        around.clear();
        for_each_near(mask.shape(), place, 4, [&](std::int64_t near) {
            if (is_inside[near] && std::ranges::count(around, levels[near]) == 0) {
                around.push_back(levels[near]);
            }
        });
        if (around.size() > 1) {
            levels[place] = nearest_level(mask.floats()[place], around);
        }
    }
}

}  // namespace

void LevelFinder::Tally::add(const Tally& other) {
    all += other.all;
    even += other.even;
    calm += other.calm;
    sloping += other.sloping;
}

void LevelFinder::include(const Tensor& mask, bool is_lossy) {
    is_lossy_ = is_lossy_ || is_lossy;
    // A large mask shows its levels in a part of its pixels. An odd step drifts across the rows.
    const std::int64_t step = std::ssize(mask.floats()) / 65'536 / 2 * 2 + 1;
    for (std::int64_t place = 0; place < std::ssize(mask.floats()); place += step) {
        const int roughness = roughness_at(mask, place);
        tallies_[mask.floats()[place]].add({1, roughness == 0 ? 1 : 0,
                                            roughness <= (is_lossy ? jpeg_noise : 0) ? 1 : 0,
                                            roughness > 0 && is_on_slope(mask, place) ? 1 : 0});
    }
}

std::vector<float> LevelFinder::plateaus() const {
    std::vector<std::pair<float, Tally>> commonest(tallies_.begin(), tallies_.end());
    std::ranges::stable_sort(commonest, std::greater(),
                             [](const auto& entry) { return entry.second.all; });
    const int reach = is_lossy_ ? level_gap : 0;
    std::vector<float> found;
    // Noise makes a great many rare colours, and none of them is a level.
    for (const auto& [label, own] :
         std::span(commonest).first(std::min<std::size_t>(commonest.size(), 512))) {
        if (own.calm == 0 || distance_to_levels(label, found) <= reach) {
            continue;
        }
        Tally near;
        for (const auto& [other, accumulator] : commonest) {
            if (label_distance(label, other) <= reach / 2) {
                near.add(accumulator);
            }
        }
        if (near.calm >= 8 && 8 * near.calm >= near.all) {
            found.push_back(label);
        }
    }
    return found;
}

void LevelFinder::check_lossy(std::span<const float> levels) const {
    Tally all;
    Tally far;
    bool are_close = levels.size() < 2;
    for (const auto& [label, accumulator] : tallies_) {
        const int distance = distance_to_levels(label, levels);
        all.add(accumulator);
        far.add(distance > 2 * level_gap ? accumulator : Tally{});
        are_close = are_close || (distance > 4 && accumulator.even >= 64 &&
                                  4 * accumulator.even >= accumulator.all);
    }
    if (are_close || levels.size() > max_levels || 4 * far.all > all.all) {
        reject(
            "its masks are saved with lossy compression, such as JPEG, which has blurred their "
            "labels beyond telling apart; save them as PNG, or list the labels in 'class_values'");
    }
}

bool LevelFinder::is_anti_aliased(std::span<const float> levels) const {
    Tally all;
    Tally between;
    std::size_t shades = 0;
    for (const auto& [label, accumulator] : tallies_) {
        all.add(accumulator);
        if (distance_to_levels(label, levels) > level_gap) {
            between.add(accumulator);
            ++shades;
        }
    }
    const auto is_apart = [&](float level) {
        return std::ranges::count_if(levels, [&](float other) {
                   return label_distance(level, other) <= level_gap;
               }) == 1;
    };
    return levels.size() >= 2 && shades >= 3 && 2 * between.sloping > between.all &&
           3 * between.all < all.all && std::ranges::all_of(levels, is_apart);
}

/// No list of classes ends in 254 and 255, with nothing in the middle.
bool LevelFinder::was_once_a_jpeg() const {
    constexpr float ringing = 96;
    const auto near_white = tallies_.lower_bound(250);
    return !is_lossy_ && tallies_.contains(0) && tallies_.contains(255) &&
           near_white->first < 255 &&
           std::ranges::all_of(
               tallies_,
               [](const auto& entry) {
                   return entry.first >= 0 &&
                          (entry.first <= ringing || entry.first >= 255 - ringing);
               }) &&
           tallies_.at(255).all > near_white->second.all;
}

std::vector<float> LevelFinder::levels() const {
    if (was_once_a_jpeg()) {
        return {0, 255};
    }
    std::vector<float> found = plateaus();
    if (found.size() == 1) {
        // Thin lines fill no area. Their level is the furthest from the background's.
        const auto distance = [&](const auto& entry) {
            return label_distance(entry.first, found[0]);
        };
        const auto& furthest = *std::ranges::max_element(tallies_, {}, distance);
        if (distance(furthest) > 2 * level_gap) {
            found.push_back(furthest.first);
        } else if (tallies_.size() == 1) {
            found.push_back(found[0] == 0 ? 255 : 0);
        }
    }
    if (is_lossy_) {
        check_lossy(found);
        // Ringing is cut off at black and white, so it shifts their commonest value inwards.
        for (const float end : {0.0f, 255.0f}) {
            std::ranges::replace_if(
                found, [&](float level) { return label_distance(level, end) <= jpeg_noise / 2; },
                end);
        }
    } else if (!is_anti_aliased(found)) {
        return {};
    }
    std::ranges::sort(found, {}, [](float level) { return std::abs(level); });
    return found;
}

Tensor snapped(const Tensor& mask, std::span<const float> levels, bool is_lossy) {
    const int noise = is_lossy ? jpeg_noise : 0;
    const std::span labels = mask.floats();
    Tensor result(mask.type());
    float level = 0;
    bool is_far = false;
    std::int64_t strangers = 0;
    for (std::int64_t place = 0; place < std::ssize(labels); ++place) {
        if (place == 0 || labels[place] != labels[place - 1]) {
            level = nearest_level(labels[place], levels);
            is_far = label_distance(labels[place], level) > level_gap;
        }
        result.floats()[place] = level;
        if (is_far && roughness_at(mask, place) <= noise / 8 && ++strangers >= 16) {
            reject("has an area of {}, which is none of the 'class_values'",
                   colour_or_level_name(labels[place]));
        }
    }
    if (levels.size() > 2) {
        settle_edges(mask, noise, result);
    }
    return result;
}

}  // namespace tidemark
