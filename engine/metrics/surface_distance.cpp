#include "engine/metrics/surface_distance.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "engine/support/statistics.h"

namespace tidemark {
namespace {

/// With 0 on the axes that a mask lacks.
using Voxel = std::array<std::int64_t, 3>;

std::vector<Voxel> surface_of(std::span<const std::uint8_t> mask, const Shape& size) {
    std::vector<Voxel> surface;
    for (std::int64_t place = 0; place < std::ssize(mask); ++place) {
        if (mask[place] == 0) {
            continue;
        }
        Voxel voxel{};
        bool is_exposed = false;
        std::int64_t stride = 1;
        for (std::size_t axis = size.size(); axis-- > 0; stride *= size[axis]) {
            const std::int64_t at = voxel.at(axis) = place / stride % size[axis];
            is_exposed = is_exposed || at == 0 || at + 1 == size[axis] ||
                         mask[place - stride] == 0 || mask[place + stride] == 0;
        }
        if (is_exposed) {
            surface.push_back(voxel);
        }
    }
    return surface;
}

/// The squared distance from each voxel of a box to the nearest of some, by the method of
/// Felzenszwalb and Huttenlocher: along each axis in turn, the lower envelope of parabolas.
class DistanceField {
public:
    DistanceField(const Voxel& low, const Voxel& high, const std::vector<Voxel>& sources,
                  std::span<const double> spacing)
        : low_(low) {
        std::int64_t count = 1;
        for (std::size_t axis = 3; axis-- > 0;) {
            strides_.at(axis) = count;
            count *= high.at(axis) - low.at(axis) + 1;
        }
        squares_.assign(count, std::numeric_limits<float>::infinity());
        for (const Voxel& source : sources) {
            squares_[place_of(source)] = 0;
        }
        for (std::size_t axis = 0; axis < spacing.size(); ++axis) {
            const std::int64_t stride = strides_.at(axis);
            const std::int64_t length = high.at(axis) - low.at(axis) + 1;
            for (std::int64_t line = 0; line < count / length; ++line) {
                spread(line / stride * stride * length + line % stride, stride, length,
                       spacing[axis]);
            }
        }
    }

    double at(const Voxel& voxel) const { return std::sqrt(double{squares_[place_of(voxel)]}); }

private:
    struct Parabola {
        double centre = 0;
        double height = 0;
        /// Where it becomes the lowest.
        double from = 0;
    };

    std::int64_t place_of(const Voxel& voxel) const {
        return std::inner_product(voxel.begin(), voxel.end(), strides_.begin(), std::int64_t{0}) -
               std::inner_product(low_.begin(), low_.end(), strides_.begin(), std::int64_t{0});
    }

    void spread(std::int64_t first, std::int64_t stride, std::int64_t length, double step) {
        envelope_.clear();
        for (std::int64_t place = 0; place < length; ++place) {
            Parabola next{step * static_cast<double>(place), squares_[first + place * stride]};
            if (std::isinf(next.height)) {
                continue;
            }
            for (; !envelope_.empty(); envelope_.pop_back(), next.from = 0) {
                const Parabola& last = envelope_.back();
                next.from = ((next.height - last.height) / (next.centre - last.centre) +
                             next.centre + last.centre) /
                            2;
                if (next.from > last.from) {
                    break;
                }
            }
            envelope_.push_back(next);
        }
        std::size_t lowest = 0;
        for (std::int64_t place = 0; place < length && !envelope_.empty(); ++place) {
            const double at = step * static_cast<double>(place);
            while (lowest + 1 < envelope_.size() && envelope_[lowest + 1].from <= at) {
                ++lowest;
            }
            const double offset = at - envelope_[lowest].centre;
            squares_[first + place * stride] =
                static_cast<float>(offset * offset + envelope_[lowest].height);
        }
    }

    Voxel low_;
    Voxel strides_{};
    std::vector<float> squares_;
    std::vector<Parabola> envelope_;
};

}  // namespace

SurfaceDistances measure_surfaces(std::span<const std::uint8_t> one,
                                  std::span<const std::uint8_t> other, const Shape& size,
                                  std::span<const double> spacing) {
    const std::array surfaces{surface_of(one, size), surface_of(other, size)};
    Voxel low = surfaces[0].front();
    Voxel high = low;
    for (const std::vector<Voxel>& surface : surfaces) {
        for (const Voxel& voxel : surface) {
            std::ranges::transform(low, voxel, low.begin(), std::ranges::min);
            std::ranges::transform(high, voxel, high.begin(), std::ranges::max);
        }
    }
    SurfaceDistances found;
    FiniteMean mean;
    for (const std::size_t side : {0, 1}) {
        const DistanceField field(low, high, surfaces.at(1 - side), spacing);
        std::vector<double> distances;
        for (const Voxel& voxel : surfaces.at(side)) {
            mean.add(distances.emplace_back(field.at(voxel)));
        }
        found.hd95 = std::max(found.hd95, quantile(std::move(distances), 0.95));
    }
    found.assd = mean.value();
    return found;
}

}  // namespace tidemark
