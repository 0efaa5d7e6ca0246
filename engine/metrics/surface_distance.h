#pragma once

#include <cstdint>
#include <span>

#include "engine/ir/shape.h"

namespace tidemark {

struct SurfaceDistances {
    /// The larger of the two directions' 95th percentiles.
    double hd95 = 0;
    /// The mean over both surfaces.
    double assd = 0;
};

/// Between the surfaces of two masks that are not empty, as MONAI defines them: the centres of the
/// voxels that have a face on the outside. `spacing` has a number for each of up to three axes.
SurfaceDistances measure_surfaces(std::span<const std::uint8_t> one,
                                  std::span<const std::uint8_t> other, const Shape& size,
                                  std::span<const double> spacing);

}  // namespace tidemark
