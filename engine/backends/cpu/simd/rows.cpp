#include "engine/backends/cpu/simd/rows.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/backends/cpu/simd/rows.cpp"
#include <hwy/foreach_target.h>

#include "engine/backends/cpu/simd/functions.h"

HWY_BEFORE_NAMESPACE();
namespace tidemark::cpu::HWY_NAMESPACE {
namespace {

HWY_INLINE float sum_of(Vector lanes_of) {
    return hn::GetLane(hn::SumOfLanes(Tag(), lanes_of));
}

/// Keeps the lanes that an access reaches, and puts `rest` in the others.
HWY_INLINE Vector within(Whole /*access*/, Vector values, float /*rest*/ = 0) {
    return values;
}

HWY_INLINE Vector within(Part access, Vector values, float rest = 0) {
    return hn::IfThenElse(hn::FirstN(Tag(), access.count), values, all(rest));
}

/// What standardises one row.
struct RowMoments {
    HWY_INLINE RowMoments(const float* x, Index size, float eps, bool rms) : mean(all(0)) {
        const float share = 1 / static_cast<float>(size);
        if (!rms) {
            for_each_vector(
                size, [&](auto access, Index at) HWY_ATTR { mean = mean + access.load(x + at); });
            mean = all(sum_of(mean) * share);
        }
        Vector squares = all(0);
        for_each_vector(size, [&](auto access, Index at) HWY_ATTR {
            const Vector centred = within(access, access.load(x + at) - mean);
            squares = hn::MulAdd(centred, centred, squares);
        });
        gain = all(1 / std::sqrt(sum_of(squares) * share + eps));
    }

    HWY_INLINE Vector operator()(Vector x) const { return (x - mean) * gain; }

    Vector mean;
    Vector gain;
};

HWY_FLATTEN void normalize_rows_in_vectors(const RowNorm& given) {
    const RowNorm task = given;
    for (Index first = 0; first < task.rows * task.size; first += task.size) {
        const RowMoments standard(task.x + first, task.size, task.eps, task.shift == nullptr);
        for_each_vector(task.size, [&](auto access, Index at) HWY_ATTR {
            access.store(
                hn::MulAdd(standard(access.load(task.x + first + at)), access.load(task.scale + at),
                           task.shift == nullptr ? all(0) : access.load(task.shift + at)),
                task.y + first + at);
        });
    }
}

HWY_FLATTEN void differentiate_rows_in_vectors(const RowNormGradient& given) {
    const RowNormGradient task = given;
    const float share = 1 / static_cast<float>(task.size);
    for (Index first = 0; first < task.rows * task.size; first += task.size) {
        const RowMoments standard(task.x + first, task.size, task.eps, task.rms);
        Vector mean = all(0);
        Vector along = all(0);
        for_each_vector(task.size, [&](auto access, Index at) HWY_ATTR {
            const Vector dy = access.load(task.dy + first + at);
            const Vector x = standard(access.load(task.x + first + at));
            const Vector g = dy * access.load(task.scale + at);
            mean = mean + g;
            along = hn::MulAdd(g, x, along);
            access.store(hn::MulAdd(dy, x, access.load(task.dscale + at)), task.dscale + at);
            access.store(dy + access.load(task.dshift + at), task.dshift + at);
            access.store(g, task.dx + first + at);
        });
        mean = all(task.rms ? 0 : sum_of(mean) * share);
        along = all(sum_of(along) * share);
        for_each_vector(task.size, [&](auto access, Index at) HWY_ATTR {
            const Vector g = access.load(task.dx + first + at);
            const Vector x = standard(access.load(task.x + first + at));
            access.store(hn::NegMulAdd(x, along, g - mean) * standard.gain, task.dx + first + at);
        });
    }
}

HWY_FLATTEN void exponentiate_row_in_vectors(const RowPowers& given) {
    const RowPowers task = given;
    Vector highest = all(*task.highest);
    for_each_vector(task.size, [&](auto access, Index at) HWY_ATTR {
        highest = hn::Max(highest, within(access, access.load(task.row + at), task.row[0]));
    });
    highest = hn::MaxOfLanes(Tag(), highest);
    Vector sums = all(0);
    for_each_vector(task.size, [&](auto access, Index at) HWY_ATTR {
        const Vector power = within(access, exponential(access.load(task.row + at) - highest));
        access.store(power, task.row + at);
        sums = sums + power;
    });
    *task.highest = hn::GetLane(highest);
    *task.sum = sum_of(sums);
}

HWY_FLATTEN void softmax_row_in_vectors(const RowSoftmax& given) {
    const RowSoftmax task = given;
    float highest = task.row[0];
    float sum = 0;
    exponentiate_row_in_vectors({task.size, task.row, &highest, &sum});
    const Vector share = all(task.total / sum);
    for_each_vector(task.size, [&](auto access, Index at) HWY_ATTR {
        access.store(access.load(task.row + at) * share, task.row + at);
    });
    *task.found = {highest, std::log(sum)};
}

}  // namespace
}  // namespace tidemark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tidemark::cpu {

TIDEMARK_DISPATCH(normalize_rows, RowNorm)
TIDEMARK_DISPATCH(differentiate_rows, RowNormGradient)
TIDEMARK_DISPATCH(exponentiate_row, RowPowers)
TIDEMARK_DISPATCH(softmax_row, RowSoftmax)

}  // namespace tidemark::cpu
#endif
