#include "engine/data/transforms/tiles.h"

#include <algorithm>

#include "engine/io/images/geometry.h"

namespace tidemark {

Tiling::Tiling(Shape whole, Shape tile) : whole_(std::move(whole)), tile_(std::move(tile)) {
    for (std::size_t axis = 0; axis < tile_.size(); ++axis) {
        const std::int64_t stride = std::max<std::int64_t>(tile_[axis] / 2, 1);
        counts_.push_back(1 + (std::max<std::int64_t>(whole_[axis] - tile_[axis], 0) + stride - 1) /
                                  stride);
    }
}

Shape Tiling::corner(std::int64_t tile) const {
    Shape found(tile_.size());
    for (std::size_t axis = tile_.size(); axis-- > 0; tile /= counts_[axis]) {
        if (counts_[axis] > 1) {
            found[axis] =
                (whole_[axis] - tile_[axis]) * (tile % counts_[axis]) / (counts_[axis] - 1);
        }
    }
    return found;
}

bool Stitcher::add(const Tensor& tile) {
    if (added_ == 0) {
        Shape shape = tile.shape();
        std::ranges::copy_backward(tiling_.whole(), shape.end());
        sums_ = Tensor(TensorType{shape});
        weights_.resize(element_count(tiling_.whole()));
    }
    const auto whole = as_three(tiling_.whole(), 1);
    const auto size = as_three(tiling_.tile(), 1);
    const auto corner = as_three(tiling_.corner(added_), 0);
    const std::int64_t area = element_count(tiling_.tile());
    const std::int64_t channels = std::ssize(tile.floats()) / area;
    for (std::int64_t from = 0; from < area; ++from) {
        const std::array place{from / size[2] / size[1], from / size[2] % size[1], from % size[2]};
        std::int64_t to = 0;
        float weight = 1;
        for (std::size_t axis = 0; axis < 3; ++axis) {
            const std::int64_t along = corner[axis] + place[axis];
            to = to * whole[axis] + along;
            weight *= along < whole[axis]
                          ? static_cast<float>(std::min(place[axis] + 1, size[axis] - place[axis]))
                          : 0;
        }
        if (weight == 0) {
            continue;
        }  // the tile is larger than the image
        weights_[to] += weight;
        for (std::int64_t channel = 0; channel < channels; ++channel) {
            sums_.floats()[channel * std::ssize(weights_) + to] +=
                weight * tile.floats()[channel * area + from];
        }
    }
    return ++added_ == tiling_.count();
}

Tensor Stitcher::finish() && {
    for (std::size_t place = 0; place < sums_.floats().size(); ++place) {
        sums_.floats()[place] /= weights_[place % weights_.size()];
    }
    return std::move(sums_);
}

}  // namespace tidemark
