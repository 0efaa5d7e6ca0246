#include "engine/backends/cuda/reduce_shape.h"

#include <bit>

namespace tidemark::cuda {

ReduceShape reduce_shape(std::int64_t results, std::int64_t rows, std::int64_t adjacent) {
    constexpr std::int64_t warp = 32;
    // Enough blocks to fill a large GPU, each with enough rows to be worth a second launch.
    constexpr Index wanted_blocks = 512;
    constexpr Index rows_for_a_thread = 16;
    const auto covering = [](std::int64_t count, std::int64_t max) {
        return static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(std::min(count, max))));
    };
    const Index depth = covering(rows, block_threads / covering(adjacent, warp));
    ReduceShape shape{static_cast<Index>(results), static_cast<Index>(rows), block_threads / depth,
                      1};
    if (const Index shares = shape.rows / (depth * rows_for_a_thread); shares > 2) {
        shape.parts =
            std::clamp(wanted_blocks / parts_to_cover(shape.results, shape.lanes), 1, shares);
    }
    return shape;
}

}  // namespace tidemark::cuda
