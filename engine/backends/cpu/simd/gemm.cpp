#include "engine/backends/cpu/simd/gemm.h"

#include <algorithm>
#include <array>

#include "engine/backends/cpu/simd/product.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/backends/cpu/simd/gemm.cpp"
#include <hwy/foreach_target.h>

#include "engine/backends/cpu/simd/functions.h"

HWY_BEFORE_NAMESPACE();
namespace tidemark::cpu::HWY_NAMESPACE {
namespace {

/// A tile of c, whose sums fill the registers, is two vectors wide.
constexpr Index tile_rows = lanes == 16 || HWY_ARCH_ARM_A64 != 0 ? 12 : 6;
constexpr Index tile_columns = 2 * lanes;
constexpr Index packed_stride = padded_stride(Gemm::block_inner);
/// Strips and panels may share their cache sets, so each is given this many lines at a time.
constexpr Index packed_together = 8;

/// Equal parts of at most `most`, each a multiple of `unit`.
constexpr Index part_size(Index whole, Index most, Index unit) {
    return divide_up(divide_up(whole, divide_up(whole, most)), unit) * unit;
}

HWY_INLINE void pack_rows(Index rows, Index columns, Matrix from, float* to) {
    for (Index row = 0; row < rows; ++row) {
        for_each_vector(columns, [&](auto access, Index at) HWY_ATTR {
            Whole::store(access.load(from.data + row * from.stride + at),
                         to + row * packed_stride + at);
        });
    }
}

/// A transposed a, into strips of [inner][tile_rows]. A store may run over into the next one's
/// place.
HWY_INLINE void pack_turned(Index inner, Index rows, Matrix from, float* to) {
    constexpr Index reach = divide_up(tile_rows, lanes) * lanes;
    for (Index first = 0; first < inner; first += packed_together) {
        const Index last = std::min(first + packed_together, inner);
        for (Index row = 0; row < rows; row += tile_rows) {
            const auto copy = [&](auto access, Index k, Index at) HWY_ATTR {
                Whole::store(access.load(from.data + k * from.stride + row + at),
                             to + row * packed_stride + k * tile_rows + at);
            };
            for (Index k = first; k < last; ++k) {
                const auto copy_line = [&](auto access, Index at) HWY_ATTR { copy(access, k, at); };
                if (row + reach <= rows) {  // whole loads are the quicker ones
                    for_each_vector(reach, copy_line);
                } else {
                    for_each_vector(std::min(tile_rows, rows - row), copy_line);
                }
            }
        }
    }
}

/// Into panels of [inner][tile_columns], the last filled up with zeros.
HWY_FLATTEN void pack_b(Index inner, Index columns, const Matrix b, float* packed) {
    const Index whole = columns / tile_columns * tile_columns;
    if (whole < columns) {
        std::fill_n(packed + whole * inner, tile_columns * inner, 0.0f);
    }
    for (Index column = 0; b.transposed && column < columns; column += tile_columns) {
        transpose({std::min(tile_columns, columns - column), inner, b.from(0, column).data,
                   b.stride, packed + column * inner, tile_columns});
    }

    for (Index first = 0; !b.transposed && first < inner; first += packed_together) {
        const Index last = std::min(first + packed_together, inner);
        for (Index column = 0; column < whole; column += tile_columns) {
            for (Index k = first; k < last; ++k) {
                const float* from = b.data + k * b.stride + column;
                float* to = packed + column * inner + k * tile_columns;
                Whole::store(Whole::load(from), to);
                Whole::store(Whole::load(from + lanes), to + lanes);
            }
        }
        for (Index k = first; k < last; ++k) {
            for_each_vector(columns - whole, [&](auto access, Index at) HWY_ATTR {
                Whole::store(access.load(b.data + k * b.stride + whole + at),
                             packed + whole * inner + k * tile_columns + at);
            });
        }
    }
}

/// Walks over the cache lines of a block that is packed next, in a number of equal steps.
class BlockPrefetcher {
public:
    BlockPrefetcher(Matrix block, Index rows, Index columns, Index steps)
        : row_(block.data),
          stride_(block.stride),
          width_(block.transposed ? rows : columns),
          left_(block.transposed ? columns : rows),
          lines_(divide_up(left_ * (divide_up(width_, max_lanes) + 1), steps)) {}

    HWY_INLINE void step() {
        for (Index lines = lines_; lines > 0 && left_ > 0; --lines) {
            __builtin_prefetch(row_ + std::min(column_, width_ - 1), 0, 2);
            if (column_ += max_lanes; column_ >= width_ + max_lanes - 1) {
                column_ = 0;
                row_ += --left_ > 0 ? stride_ : 0;
            }
        }
    }

private:
    const float* row_;
    Index stride_;
    Index width_;
    Index left_;
    Index lines_;
    Index column_ = 0;
};

constexpr Index count_tiles(const Gemm& task) {
    return divide_up(task.rows, tile_rows) * divide_up(task.columns, tile_columns);
}

/// One tile: c = start + a b, where `start` has rows `start_stride` apart, or is null.
template <bool Turned>
HWY_NOINLINE void multiply_packed(Index inner, const float* a, Index a_stride, const float* b,
                                  const float* start, Index start_stride, float* c,
                                  Index c_stride) {
    Vectors<2 * tile_rows> sums;
    TIDEMARK_UNROLL
    for (Index row = 0; row < tile_rows; ++row) {
        sums[2 * row] = sums[2 * row + 1] = all(0);
        __builtin_prefetch(c + row * c_stride, 1);
        __builtin_prefetch(c + row * c_stride + tile_columns - 1, 1);
    }
#pragma GCC unroll 4
    for (Index k = 0; k < inner; ++k) {
        const Vector low = Whole::load(b + k * tile_columns);
        const Vector high = Whole::load(b + k * tile_columns + lanes);
        TIDEMARK_UNROLL
        for (Index row = 0; row < tile_rows; ++row) {
            const Vector left = all(a[Turned ? k * tile_rows + row : row * a_stride + k]);
            sums[2 * row] = hn::MulAdd(left, low, sums[2 * row]);
            sums[2 * row + 1] = hn::MulAdd(left, high, sums[2 * row + 1]);
        }
    }
    TIDEMARK_UNROLL
    for (Index at = 0; at < 2 * tile_rows; ++at) {
        const Index row = at / 2;
        const Index column = at % 2 * lanes;
        Whole::store(start == nullptr ? sums[at]
                                      : sums[at] + Whole::load(start + row * start_stride + column),
                     c + row * c_stride + column);
    }
}

/// For a task of one block, whose b is packed.
template <bool Turned>
HWY_INLINE void multiply_block(const Gemm& block, Matrix a, const float* b, BlockPrefetcher next_a,
                               BlockPrefetcher& next_b) {
    const float* starts = block.addend == nullptr ? block.bias : block.addend;
    const Index start_stride = block.addend == nullptr ? 0 : block.c_stride;
    for (Index row = 0; row < block.rows; row += tile_rows) {
        const float* strip = a.data + row * a.stride;
        for (Index column = 0; column < block.columns; column += tile_columns) {
            next_a.step();
            next_b.step();
            const float* panel = b + column * block.inner;
            float* c = block.c + row * block.c_stride + column;
            const float* start = offset_by(starts, row * start_stride + column);
            if (row + tile_rows <= block.rows && column + tile_columns <= block.columns) {
                multiply_packed<Turned>(block.inner, strip, a.stride, panel, start, start_stride, c,
                                        block.c_stride);
                continue;
            }
            std::array<float, tile_rows * tile_columns> tile;
            multiply_packed<Turned>(block.inner, strip, a.stride, panel, nullptr, 0, tile.data(),
                                    tile_columns);
            for (Index line = 0; line < std::min(tile_rows, block.rows - row); ++line) {
                for_each_vector(std::min(tile_columns, block.columns - column),
                                [&](auto access, Index at) HWY_ATTR {
                                    const Vector sum = access.load(&tile[line * tile_columns + at]);
                                    access.store(
                                        start == nullptr
                                            ? sum
                                            : sum + access.load(start + line * start_stride + at),
                                        c + line * block.c_stride + at);
                                });
            }
        }
    }
}

/// For a task of one block of b, which is packed. It fetches the start of the `next` meanwhile.
HWY_FLATTEN void multiply_band(const Gemm& band, const Gemm& next, const float* b, float* a) {
    BlockPrefetcher next_b(next.b, next.inner, next.columns, count_tiles(band));
    for (Index row = 0; row < band.rows; row += Gemm::block_rows) {
        Gemm block = band;
        block.rows = std::min(Gemm::block_rows, band.rows - row);
        block.c += row * band.c_stride;
        block.addend = offset_by(band.addend, row * band.c_stride);
        if (block.rows % tile_rows != 0) {  // the rest of a tile must not be NaN, which is slow
            std::fill_n(a, Gemm::block_rows * packed_stride, 0.0f);
        }
        const Index after = (row + block.rows) % band.rows;
        const Gemm& source = after == 0 ? next : band;
        const BlockPrefetcher next_a(source.a.from(after, 0),
                                     std::min(Gemm::block_rows, band.rows - after), source.inner,
                                     count_tiles(block));
        if (band.a.transposed) {
            pack_turned(band.inner, block.rows, band.a.from(row, 0), a);
            multiply_block<true>(block, {a, packed_stride}, b, next_a, next_b);
        } else if (block.rows % tile_rows == 0 && band.a.stride % 1024 != 0) {
            // Whole tiles are read in place, unless their rows would share one cache set.
            multiply_block<false>(block, band.a.from(row, 0), b, next_a, next_b);
        } else {
            pack_rows(block.rows, band.inner, band.a.from(row, 0), a);
            multiply_block<false>(block, {a, packed_stride}, b, next_a, next_b);
        }
    }
}

void gemm_in_vectors(const Gemm& task) {
    const Index depth = part_size(task.inner, Gemm::block_inner, 1);
    const Index width = part_size(task.columns, Gemm::block_columns, tile_columns);
    const Index layers = divide_up(task.inner, depth);
    const Index bands = layers * divide_up(task.columns, width);
    const auto band_at = [&](Index number) {
        const Index k = number % layers * depth;
        const Index column = number / layers * width;
        Gemm band = task;
        band.inner = std::min(depth, task.inner - k);
        band.columns = std::min(width, task.columns - column);
        band.a = task.a.from(0, k);
        band.b = task.b.from(k, column);
        band.c += column;
        band.bias = offset_by(task.bias, column);
        band.addend = k > 0 ? band.c : offset_by(task.addend, column);
        return band;
    };
    for (Index number = 0; number < bands; ++number) {
        const Gemm band = band_at(number);
        pack_b(band.inner, band.columns, band.b, task.work);
        multiply_band(band, band_at(std::min(number + 1, bands - 1)), task.work,
                      task.work + Gemm::block_inner * Gemm::block_columns);
    }
}

}  // namespace
}  // namespace tidemark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tidemark::cpu {

TIDEMARK_DISPATCH(gemm, Gemm)

}  // namespace tidemark::cpu
#endif
