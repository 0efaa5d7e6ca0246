#include "engine/backends/cpu/simd.h"

#include <algorithm>
#include <array>

// Highway compiles this file once for each instruction set, by including it again.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/backends/cpu/simd.cpp"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <hwy/contrib/math/math-inl.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace tidemark::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr std::int64_t most_lanes = 16;
using Wide = hn::CappedTag<float, most_lanes>;
using Single = hn::CappedTag<float, 1>;

/// A tile of the product is this many rows by two vectors: eight sums in flight.
constexpr std::int64_t tile_rows = 4;
/// How much of the inner axis is done at a time, so that a panel of b stays in the first cache.
constexpr std::int64_t panel_depth = 128;

std::int64_t lanes() {
    return static_cast<std::int64_t>(hn::Lanes(Wide()));
}

/// One tile, where b's rows are two whole vectors, of which `columns` values count.
void accumulate_tile(const Product& tile) {
    const Wide tag;
    // Rows beyond the end repeat the last one, and are not stored.
    const auto row = [&](std::int64_t index) {
        return tile.a.data + std::min(index, tile.rows - 1) * tile.a.row_stride;
    };
    const std::array<const float*, tile_rows> a{row(0), row(1), row(2), row(3)};
    auto left0 = hn::Zero(tag);
    auto left1 = left0;
    auto left2 = left0;
    auto left3 = left0;
    auto right0 = left0;
    auto right1 = left0;
    auto right2 = left0;
    auto right3 = left0;
    for (std::int64_t k = 0; k < tile.inner; ++k) {
        const auto b_left = hn::LoadU(tag, tile.b.data + k * tile.b.row_stride);
        const auto b_right = hn::LoadU(tag, tile.b.data + k * tile.b.row_stride + lanes());
        const auto add = [&](const float* from, auto& left, auto& right) HWY_ATTR {
            const auto factor = hn::Set(tag, from[k * tile.a.column_stride]);
            left = hn::MulAdd(factor, b_left, left);
            right = hn::MulAdd(factor, b_right, right);
        };
        add(a[0], left0, right0);
        add(a[1], left1, right1);
        add(a[2], left2, right2);
        add(a[3], left3, right3);
    }
    const auto store = [&](std::int64_t index, auto left, auto right) HWY_ATTR {
        if (index >= tile.rows) {
            return;
        }
        float* c = tile.c + index * tile.c_row_stride;
        if (tile.columns == 2 * lanes()) {
            hn::StoreU(hn::Add(left, hn::LoadU(tag, c)), tag, c);
            hn::StoreU(hn::Add(right, hn::LoadU(tag, c + lanes())), tag, c + lanes());
            return;
        }
        std::array<float, 2 * most_lanes> sums{};
        hn::StoreU(left, tag, sums.data());
        hn::StoreU(right, tag, sums.data() + lanes());
        std::transform(c, c + tile.columns, sums.begin(), c, std::plus<>{});
    };
    store(0, left0, right0);
    store(1, left1, right1);
    store(2, left2, right2);
    store(3, left3, right3);
}

/// At most `panel_depth` rows of b, by at most two vectors.
void accumulate_panel(Product panel) {
    const std::int64_t width = 2 * lanes();
    std::array<float, panel_depth * 2 * most_lanes> packed;
    if (panel.b.column_stride != 1 || panel.columns < width) {
        std::fill_n(packed.begin(), panel.inner * width, 0.0f);
        for (std::int64_t column = 0; column < panel.columns; ++column) {
            for (std::int64_t k = 0; k < panel.inner; ++k) {
                packed[k * width + column] =
                    panel.b.data[k * panel.b.row_stride + column * panel.b.column_stride];
            }
        }
        panel.b = {packed.data(), width};
    }
    for (std::int64_t row = 0; row < panel.rows; row += tile_rows) {
        Product tile = panel;
        tile.a.data += row * panel.a.row_stride;
        tile.c += row * panel.c_row_stride;
        tile.rows = std::min(tile_rows, panel.rows - row);
        accumulate_tile(tile);
    }
}

void product_in_vectors(const Product& whole) {
    for (std::int64_t k = 0; k < whole.inner; k += panel_depth) {
        for (std::int64_t column = 0; column < whole.columns; column += 2 * lanes()) {
            Product panel = whole;
            panel.a.data += k * whole.a.column_stride;
            panel.b.data += k * whole.b.row_stride + column * whole.b.column_stride;
            panel.c += column;
            panel.inner = std::min(panel_depth, whole.inner - k);
            panel.columns = std::min(2 * lanes(), whole.columns - column);
            accumulate_panel(panel);
        }
    }
}

/// Calls `work(tag, index)` on whole vectors, then on each value that is left.
template <class Work>
void for_each_vector(std::int64_t count, const Work& work) {
    std::int64_t index = 0;
    for (; index + lanes() <= count; index += lanes()) {
        work(Wide(), index);
    }
    for (; index < count; ++index) {
        work(Single(), index);
    }
}

template <class Tag, class Vector>
Vector sigmoid(Tag tag, Vector x) {
    const auto one = hn::Set(tag, 1);
    const auto lowest = hn::Set(tag, -80);  // below it the exponential would overflow
    return hn::Div(
        one, hn::Add(one, hn::Exp(tag, hn::Neg(hn::IfThenElse(hn::Lt(x, lowest), lowest, x)))));
}

void forward_in_vectors(const LstmForward& step) {
    for_each_vector(step.size, [&](auto tag, std::int64_t k) HWY_ATTR {
        const auto gate = [&](std::int64_t number) { return step.gates + number * step.size + k; };
        const auto i = sigmoid(tag, hn::LoadU(tag, gate(0)));
        const auto f = sigmoid(tag, hn::LoadU(tag, gate(1)));
        const auto g = hn::Tanh(tag, hn::LoadU(tag, gate(2)));
        const auto o = sigmoid(tag, hn::LoadU(tag, gate(3)));
        const auto cell = hn::MulAdd(f, hn::LoadU(tag, step.cell_before + k), hn::Mul(i, g));
        hn::StoreU(i, tag, gate(0));
        hn::StoreU(f, tag, gate(1));
        hn::StoreU(g, tag, gate(2));
        hn::StoreU(o, tag, gate(3));
        hn::StoreU(cell, tag, step.cell + k);
        hn::StoreU(hn::Mul(o, hn::Tanh(tag, cell)), tag, step.hidden + k);
    });
}

void backward_in_vectors(const LstmBackward& step) {
    for_each_vector(step.size, [&](auto tag, std::int64_t k) HWY_ATTR {
        const auto load = [&](const float* from) HWY_ATTR { return hn::LoadU(tag, from + k); };
        const auto one = hn::Set(tag, 1);
        const auto i = load(step.gates);
        const auto f = load(step.gates + step.size);
        const auto g = load(step.gates + 2 * step.size);
        const auto o = load(step.gates + 3 * step.size);
        const auto squashed = hn::Tanh(tag, load(step.cell));
        const auto dhidden = hn::Add(load(step.dhidden), load(step.dhidden_carried));
        const auto dcell = hn::MulAdd(hn::Mul(dhidden, o), hn::NegMulAdd(squashed, squashed, one),
                                      load(step.dcell));
        const auto put = [&](std::int64_t number, auto dgate, auto slope) HWY_ATTR {
            hn::StoreU(hn::Mul(dgate, slope), tag, step.ddrive + number * step.size + k);
        };
        put(0, hn::Mul(dcell, g), hn::NegMulAdd(i, i, i));
        put(1, hn::Mul(dcell, load(step.cell_before)), hn::NegMulAdd(f, f, f));
        put(2, hn::Mul(dcell, i), hn::NegMulAdd(g, g, one));
        put(3, hn::Mul(dhidden, squashed), hn::NegMulAdd(o, o, o));
        hn::StoreU(hn::Mul(dcell, f), tag, step.dcell + k);
        hn::StoreU(hn::Mul(o, squashed), tag, step.hidden + k);
    });
}

}  // namespace
}  // namespace tidemark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tidemark::cpu {

HWY_EXPORT(product_in_vectors);
HWY_EXPORT(forward_in_vectors);
HWY_EXPORT(backward_in_vectors);

void accumulate_product(const Product& product) {
    HWY_DYNAMIC_DISPATCH(product_in_vectors)(product);
}

void step_forward(const LstmForward& step) {
    HWY_DYNAMIC_DISPATCH(forward_in_vectors)(step);
}

void step_backward(const LstmBackward& step) {
    HWY_DYNAMIC_DISPATCH(backward_in_vectors)(step);
}

}  // namespace tidemark::cpu
#endif
