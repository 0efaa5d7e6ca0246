#pragma once

#include <array>
#include <vector>

#include "engine/ir/tensor.h"
#include "engine/support/spool.h"

namespace tidemark {

/// Tiles of one size that cover an image, each overlapping the next by half or more.
class Tiling {
public:
    Tiling(Shape whole, Shape tile);

    std::int64_t count() const { return element_count(counts_); }
    Shape corner(std::int64_t tile) const;
    /// Where the tiles begin along an axis.
    std::vector<std::int64_t> starts(std::size_t axis) const;
    const Shape& whole() const { return whole_; }
    const Shape& tile() const { return tile_; }

private:
    std::int64_t start(std::size_t axis, std::int64_t number) const;

    Shape whole_;
    Shape tile_;
    /// Along each axis.
    Shape counts_;
};

/// Joins what a model makes of an image's tiles. A tile counts most at its middle, where the model
/// has seen the most around it. It holds one layer of tiles, and hands on the rest in slabs along
/// the first axis.
class Stitcher {
public:
    /// A slab of each of the tile's tensors, from that plane on.
    using SlabSink = std::function<void(std::int64_t first_plane, std::vector<Tensor> slabs)>;

    /// Sums that take more than `max_in_memory` lie on disk.
    Stitcher(Tiling tiling, std::vector<Shape> shapes, Bytes max_in_memory);

    /// Takes the tiles in order, each as tensors of those shapes, and returns whether that was the
    /// last.
    bool add(const std::vector<Tensor>& tile, const SlabSink& take);

private:
    /// A size as planes, rows and columns.
    using Box = std::array<std::int64_t, 3>;

    void accumulate(const std::vector<Tensor>& tile);
    void hand_on(std::int64_t planes, const SlabSink& take);
    std::int64_t start_of_row(std::int64_t plane, std::int64_t row) const;

    Tiling tiling_;
    std::vector<Shape> shapes_;
    Box whole_;
    Box tile_;
    /// Of all the tensors together.
    std::int64_t channels_;
    /// Along each axis: at each place, the sum of the tiles' weights.
    std::array<std::vector<float>, 3> totals_;
    /// Channels last, for a tile's depth of planes, which take turns.
    Spool sums_;
    std::int64_t added_ = 0;
    std::int64_t finished_planes_ = 0;
};

/// Puts a tensor together from slabs along the first of its spatial axes.
class SlabJoiner {
public:
    /// `size` is of those axes, and `slab` the shape of any one.
    SlabJoiner(const Shape& size, Shape slab, Bytes max_in_memory);

    void add(std::int64_t first_plane, const Tensor& slab);
    const Spool& values() const { return values_; }
    Tensor whole() const;

private:
    Shape shape_;
    std::int64_t planes_;
    std::int64_t plane_size_;
    Spool values_;
};

}  // namespace tidemark
