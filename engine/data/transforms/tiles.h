#pragma once

#include <vector>

#include "engine/ir/tensor.h"

namespace tidemark {

/// Tiles of one size that cover an image, each overlapping the next by half or more.
class Tiling {
public:
    Tiling(Shape whole, Shape tile);

    std::int64_t count() const { return element_count(counts_); }
    Shape corner(std::int64_t tile) const;
    const Shape& whole() const { return whole_; }
    const Shape& tile() const { return tile_; }

private:
    Shape whole_;
    Shape tile_;
    /// Along each axis.
    Shape counts_;
};

/// Joins what a model makes of an image's tiles. A tile counts most at its middle, where the model
/// has seen the most around it.
class Stitcher {
public:
    explicit Stitcher(Tiling tiling) : tiling_(std::move(tiling)) {}

    /// Takes the tiles in order, and returns whether that was the last.
    bool add(const Tensor& tile);
    Tensor finish() &&;

private:
    Tiling tiling_;
    std::int64_t added_ = 0;
    Tensor sums_;
    std::vector<float> weights_;
};

}  // namespace tidemark
