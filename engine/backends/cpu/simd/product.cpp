#include "engine/backends/cpu/simd/product.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/backends/cpu/simd/product.cpp"
#include <hwy/foreach_target.h>

#include "engine/backends/cpu/simd/vectors.h"

HWY_BEFORE_NAMESPACE();
namespace tidemark::cpu::HWY_NAMESPACE {
namespace {

constexpr bool has_32_registers = lanes == 16 || HWY_ARCH_ARM_A64 != 0;
/// A tile of the product is at most this many vectors wide. Its sums fill the registers.
constexpr Index widest_tile = has_32_registers ? 4 : 3;

constexpr Index tallest_tile(Index width) {
    return std::min<Index>((has_32_registers ? 24 : 12) / width, 8);
}

HWY_INLINE void advance(Product& product) {
    product.a += product.a_step;
    product.b += product.b_step;
    product.c += product.c_step;
    product.addend += product.addend == nullptr ? 0 : product.c_step;
}

/// `last` reaches the tile's last vector of each row.
template <Index Rows, Index Width, class Last>
HWY_INLINE void multiply_tile(const Product& panel, Index first_row, Last last,
                              CachePrefetcher& fetcher) {
    const auto load = [&](const float* row, Index vector) HWY_ATTR {
        return vector + 1 < Width ? Whole::load(row + vector * lanes)
                                  : last.load(row + vector * lanes);
    };
    Vectors<Rows * Width> sums;
    TIDEMARK_UNROLL
    for (Index v = 0; v < Width; ++v) {
        const Vector start = panel.bias == nullptr ? all(0) : load(panel.bias, v);
        TIDEMARK_UNROLL
        for (Index row = 0; row < Rows; ++row) {
            sums[row * Width + v] = start;
        }
    }
    const float* a = panel.a + first_row * panel.a_row_stride;
    const float* b = panel.b;

#pragma GCC unroll 2
    for (Index k = panel.inner; k > 0; --k, a += panel.a_column_stride, b += panel.b_stride) {
        fetcher.step();
        Vectors<Width> right;
        TIDEMARK_UNROLL
        for (Index v = 0; v < Width; ++v) {
            right[v] = load(b, v);
        }
        TIDEMARK_UNROLL
        for (Index row = 0; row < Rows; ++row) {
            const Vector left = all(a[row * panel.a_row_stride]);
            TIDEMARK_UNROLL
            for (Index v = 0; v < Width; ++v) {
                sums[row * Width + v] = hn::MulAdd(left, right[v], sums[row * Width + v]);
            }
        }
    }
    TIDEMARK_UNROLL
    for (Index row = 0; row < Rows; ++row) {
        const Index start = (first_row + row) * panel.c_stride;
        TIDEMARK_UNROLL
        for (Index v = 0; v < Width; ++v) {
            Vector sum = sums[row * Width + v];
            if (panel.addend != nullptr) {
                sum = sum + load(panel.addend + start, v);
            }
            if (v + 1 < Width) {
                Whole::store(sum, panel.c + start + v * lanes);
            } else {
                last.store(sum, panel.c + start + v * lanes);
            }
        }
    }
}

/// It works on copies, so that the compiler knows that no store changes them.
template <Index Width, class Last>
HWY_NOINLINE HWY_FLATTEN void multiply_panel(Product panel, const Last last,
                                             CachePrefetcher& outer) {
    CachePrefetcher fetcher = outer;
    constexpr Index tallest = tallest_tile(Width);
    for (; panel.count > 0; --panel.count) {
        Index row = 0;
        // Two tiles of four keep the multipliers busier than one of six and two of one.
        for (; row + tallest <= panel.rows && (tallest != 6 || panel.rows - row != 8);
             row += tallest) {
            multiply_tile<tallest, Width>(panel, row, last, fetcher);
        }
        for (; tallest > 4 && row + 4 <= panel.rows; row += 4) {
            multiply_tile<4, Width>(panel, row, last, fetcher);
        }
        for (; row < panel.rows; ++row) {
            multiply_tile<1, Width>(panel, row, last, fetcher);
        }
        advance(panel);
    }
    outer = fetcher;
}

template <Index Width = widest_tile>
void multiply_columns(const Product& panel, CachePrefetcher& fetcher) {
    const Index rest = panel.columns - (Width - 1) * lanes;
    if (rest == lanes) {
        multiply_panel<Width>(panel, Whole(), fetcher);
    } else if (rest > 0) {
        multiply_panel<Width>(panel, Part{rest}, fetcher);
    } else if constexpr (Width > 1) {
        multiply_columns<Width - 1>(panel, fetcher);
    }
}

void multiply_together(const Product& whole, CachePrefetcher& fetcher) {
    // So much of the inner axis is done at a time that a panel of b stays in the first cache.
    const Index slabs =
        std::max<Index>(divide_up(whole.inner, 1536 / std::max<Index>(lanes, 8)), 1);
    const Index depth = divide_up(whole.inner, slabs);
    for (Index slab = 0; slab < slabs; ++slab) {
        const Index k = std::min(slab * depth, whole.inner);
        Product panel = whole;
        panel.inner = std::min(depth, whole.inner - k);
        panel.a += k * whole.a_column_stride;
        for (Index column = 0; column < whole.columns; column += panel.columns) {
            const Index left = whole.columns - column;
            // A lone last vector would wait on its loads.
            const bool leaves_one = divide_up(left, lanes) == widest_tile + 1;
            panel.columns = std::min(left, (leaves_one ? widest_tile - 1 : widest_tile) * lanes);
            panel.b = whole.b + k * whole.b_stride + column;
            panel.c = whole.c + column;
            panel.bias = slab > 0 || whole.bias == nullptr ? nullptr : whole.bias + column;
            const float* addend = slab > 0 ? whole.c : whole.addend;
            panel.addend = addend == nullptr ? nullptr : addend + column;
            multiply_columns(panel, fetcher);
        }
    }
}

void multiply_in_vectors(const Product& whole) {
    const Index products = whole.count * whole.rows * whole.inner * divide_up(whole.columns, lanes);
    CachePrefetcher fetcher(whole.ahead, products / (widest_tile * tallest_tile(widest_tile)),
                            whole.b);
    if (whole.columns <= widest_tile * lanes) {
        multiply_together(whole, fetcher);
        return;
    }
    // One at a time, so that a is still in the cache for the second panel.
    Product one = whole;
    one.count = 1;
    for (Index number = 0; number < whole.count; ++number) {
        multiply_together(one, fetcher);
        advance(one);
    }
}

#if HWY_TARGET != HWY_SCALAR
/// From that row on, that many at a time: 4 or 8. Returns the first that is left.
template <Index Rows>
HWY_INLINE Index transpose_rows(const Transposition& task, Index row) {
    const hn::FixedTag<float, Rows> tag;
    const hn::FixedTag<float, 4> four;
    for (; row + Rows <= task.rows && task.columns >= 4; row += Rows) {
        for (Index next = 0; next < task.columns; next += 4) {
            const Index column = std::min(next, task.columns - 4);
            // The shuffles work within each four lanes.
            const auto line = [&](Index number) HWY_ATTR {
                const float* from = task.from + (row + number) * task.from_stride + column;
                if constexpr (Rows == 8) {
                    return hn::Combine(tag, hn::LoadU(four, from + 4 * task.from_stride),
                                       hn::LoadU(four, from));
                } else {
                    return hn::LoadU(four, from);
                }
            };
            const auto low_even = hn::InterleaveLower(tag, line(0), line(2));
            const auto low_odd = hn::InterleaveLower(tag, line(1), line(3));
            const auto high_even = hn::InterleaveUpper(tag, line(0), line(2));
            const auto high_odd = hn::InterleaveUpper(tag, line(1), line(3));
            float* to = task.to + column * task.to_stride + row;
            hn::StoreU(hn::InterleaveLower(tag, low_even, low_odd), tag, to);
            hn::StoreU(hn::InterleaveUpper(tag, low_even, low_odd), tag, to + task.to_stride);
            hn::StoreU(hn::InterleaveLower(tag, high_even, high_odd), tag, to + 2 * task.to_stride);
            hn::StoreU(hn::InterleaveUpper(tag, high_even, high_odd), tag, to + 3 * task.to_stride);
        }
    }
    return row;
}
#endif

HWY_FLATTEN void transpose_in_vectors(const Transposition& given) {
    const Transposition task = given;
    Index row = 0;
#if HWY_TARGET != HWY_SCALAR
    row = transpose_rows<4>(task, transpose_rows<std::min<Index>(lanes, 8)>(task, 0));
#endif
    for (; row < task.rows; ++row) {
        for (Index column = 0; column < task.columns; ++column) {
            task.to[column * task.to_stride + row] = task.from[row * task.from_stride + column];
        }
    }
}

Index count_lanes() {
    return lanes;
}

}  // namespace
}  // namespace tidemark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tidemark::cpu {

TIDEMARK_DISPATCH(multiply, Product)
TIDEMARK_DISPATCH(transpose, Transposition)

HWY_EXPORT(count_lanes);
Index vector_lanes() {
    return HWY_DYNAMIC_DISPATCH(count_lanes)();
}

}  // namespace tidemark::cpu
#endif
