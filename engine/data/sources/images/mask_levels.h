#pragma once

#include <map>
#include <span>
#include <vector>

#include "engine/ir/tensor.h"

namespace tidemark {

// JPEG and anti-aliasing turn a mask's few labels into many. The true ones, its levels, are those
// that fill areas; the others lie along edges.

/// Finds the levels that some masks share.
class LevelFinder {
public:
    /// Its labels must be colours or 8-bit levels.
    void include(const Tensor& mask, bool is_lossy);

    /// In the order of their classes; empty if every label is a class as it stands. Throws an
    /// InputError if lossy masks have no clear levels.
    std::vector<float> levels() const;

private:
    /// Of the pixels that have one label, or one near it.
    struct Tally {
        std::int64_t all = 0;
        /// Those whose neighbours are all the same; all the same but for noise; both less and more.
        std::int64_t even = 0;
        std::int64_t calm = 0;
        std::int64_t sloping = 0;

        void add(const Tally& other);
    };

    std::vector<float> plateaus() const;
    bool was_once_a_jpeg() const;
    void check_lossy(std::span<const float> levels) const;
    bool is_anti_aliased(std::span<const float> levels) const;

    std::map<float, Tally> tallies_;
    bool is_lossy_ = false;
};

/// Gives each pixel the level that it stands for. Throws an InputError for an area of another.
Tensor snapped(const Tensor& mask, std::span<const float> levels, bool is_lossy);

}  // namespace tidemark
