#include "engine/data/transforms/tiles.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "engine/io/images/geometry.h"

namespace tidemark {
namespace {

/// An image has planes of one row.
std::array<std::int64_t, 3> as_planes(const Shape& axes, std::int64_t filler) {
    std::array three = as_three(without_batch(axes), filler);
    three.front() = axes.front();
    return three;
}

float weight_at(std::int64_t place, std::int64_t length) {
    return static_cast<float>(std::min(place + 1, length - place));
}

std::int64_t count_channels(const std::vector<Shape>& shapes, const Shape& size) {
    std::int64_t count = 0;
    for (const Shape& shape : shapes) {
        count += element_count(shape) / element_count(size);
    }
    return count;
}

Shape ending_in(Shape shape, const Shape& size) {
    std::ranges::copy_backward(size, shape.end());
    return shape;
}

}  // namespace

Tiling::Tiling(Shape whole, Shape tile) : whole_(std::move(whole)), tile_(std::move(tile)) {
    for (std::size_t axis = 0; axis < tile_.size(); ++axis) {
        const std::int64_t stride = std::max<std::int64_t>(tile_[axis] / 2, 1);
        counts_.push_back(1 + (std::max<std::int64_t>(whole_[axis] - tile_[axis], 0) + stride - 1) /
                                  stride);
    }
}

std::int64_t Tiling::start(std::size_t axis, std::int64_t number) const {
    return counts_[axis] > 1 ? (whole_[axis] - tile_[axis]) * number / (counts_[axis] - 1) : 0;
}

Shape Tiling::corner(std::int64_t tile) const {
    Shape found(tile_.size());
    for (std::size_t axis = tile_.size(); axis-- > 0; tile /= counts_[axis]) {
        found[axis] = start(axis, tile % counts_[axis]);
    }
    return found;
}

std::vector<std::int64_t> Tiling::starts(std::size_t axis) const {
    std::vector<std::int64_t> found(counts_[axis]);
    std::ranges::generate(found, [&, number = 0]() mutable { return start(axis, number++); });
    return found;
}

Stitcher::Stitcher(Tiling tiling, std::vector<Shape> shapes, Bytes max_in_memory)
    : tiling_(std::move(tiling)),
      shapes_(std::move(shapes)),
      whole_(as_planes(tiling_.whole(), 1)),
      tile_(as_planes(tiling_.tile(), 1)),
      channels_(count_channels(shapes_, tiling_.tile())),
      totals_{{{1}, {1}, {1}}},
      sums_(max_in_memory,
            bytes_for<float>(std::min(tile_[0], whole_[0]) * whole_[1] * whole_[2] * channels_)) {
    const std::size_t rank = tiling_.tile().size();
    for (std::size_t axis = 0; axis < rank; ++axis) {
        const std::int64_t length = tiling_.tile()[axis];
        std::vector<float>& total = totals_.at(axis == 0 ? 0 : axis + 3 - rank);
        total.assign(std::max(tiling_.whole()[axis], length), 0);
        for (const std::int64_t first : tiling_.starts(axis)) {
            for (std::int64_t place = 0; place < length; ++place) {
                total[first + place] += weight_at(place, length);
            }
        }
    }
}

std::int64_t Stitcher::start_of_row(std::int64_t plane, std::int64_t row) const {
    return (plane % tile_[0] * whole_[1] + row) * whole_[2] * channels_;
}

bool Stitcher::add(const std::vector<Tensor>& tile, const SlabSink& take) {
    accumulate(tile);
    const bool is_last = ++added_ == tiling_.count();
    const std::int64_t end = is_last ? whole_[0] : tiling_.corner(added_).front();
    const std::int64_t at_a_time =
        std::max<Bytes>(mebibyte / bytes_for<float>(whole_[1] * whole_[2] * channels_), 1);
    while (finished_planes_ < end) {
        hand_on(std::min(at_a_time, end - finished_planes_), take);
    }
    return is_last;
}

// A tile may be larger than the image.
void Stitcher::accumulate(const std::vector<Tensor>& tile) {
    const Box corner = as_planes(tiling_.corner(added_), 0);
    const std::int64_t area = element_count(tiling_.tile());
    const std::int64_t rows = std::min(tile_[1], whole_[1]);
    const std::int64_t columns = std::min(tile_[2], whole_[2]);
    std::vector<float> run(columns * channels_);
    for (std::int64_t line = 0; line < std::min(tile_[0], whole_[0]) * rows; ++line) {
        const auto [plane, row] = std::div(line, rows);
        const std::int64_t start =
            start_of_row(corner[0] + plane, corner[1] + row) + corner[2] * channels_;
        const float weight = weight_at(plane, tile_[0]) * weight_at(row, tile_[1]);
        sums_.read(start, std::span(run));
        float* sum = run.data();
        for (const Tensor& tensor : tile) {
            for (std::int64_t from = (plane * tile_[1] + row) * tile_[2];
                 from < std::ssize(tensor.floats()); from += area, ++sum) {
                const float* values = &tensor.floats()[from];
                for (std::int64_t column = 0; column < columns; ++column) {
                    sum[column * channels_] +=
                        weight * weight_at(column, tile_[2]) * values[column];
                }
            }
        }
        sums_.write(start, std::span(run));
    }
}

void Stitcher::hand_on(std::int64_t planes, const SlabSink& take) {
    Shape size = tiling_.whole();
    size.front() = planes;
    std::vector<Tensor> slabs;
    slabs.reserve(shapes_.size());
    for (const Shape& shape : shapes_) {
        slabs.emplace_back(TensorType{ending_in(shape, size)});
    }
    const std::int64_t area = element_count(size);
    std::vector<float> run(whole_[2] * channels_);
    for (std::int64_t line = 0; line < planes * whole_[1]; ++line) {
        const std::int64_t plane = finished_planes_ + line / whole_[1];
        const std::int64_t row = line % whole_[1];
        const float weight = totals_[0][plane] * totals_[1][row];
        sums_.read(start_of_row(plane, row), std::span(run));
        const float* sum = run.data();
        for (Tensor& slab : slabs) {
            for (std::int64_t to = line * whole_[2]; to < std::ssize(slab.floats());
                 to += area, ++sum) {
                float* values = &slab.floats()[to];
                for (std::int64_t column = 0; column < whole_[2]; ++column) {
                    values[column] = sum[column * channels_] / (weight * totals_[2][column]);
                }
            }
        }
        std::ranges::fill(run, 0.0f);
        sums_.write(start_of_row(plane, row), std::span(run));
    }
    take(std::exchange(finished_planes_, finished_planes_ + planes), std::move(slabs));
}

SlabJoiner::SlabJoiner(const Shape& size, Shape slab, Bytes max_in_memory)
    : shape_(ending_in(std::move(slab), size)),
      planes_(size.front()),
      plane_size_(element_count(size) / planes_),
      values_(max_in_memory, bytes_for<float>(element_count(shape_))) {}

void SlabJoiner::add(std::int64_t first_plane, const Tensor& slab) {
    const std::int64_t channels = element_count(shape_) / planes_ / plane_size_;
    const std::int64_t area = std::ssize(slab.floats()) / channels;
    for (std::int64_t channel = 0; channel < channels; ++channel) {
        values_.write((channel * planes_ + first_plane) * plane_size_,
                      slab.floats().subspan(channel * area, area));
    }
}

Tensor SlabJoiner::whole() const {
    Tensor joined(TensorType{shape_});
    values_.read(0, joined.floats());
    return joined;
}

}  // namespace tidemark
