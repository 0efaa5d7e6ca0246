#include <cmath>

#include "engine/backends/reference/kernels.h"

namespace tidemark::reference {
namespace {

/// Calls `visit(place in x, sample, channel, integer)` with the integer that each element's place
/// has.
template <class Visit>
void for_each_with_id(const Tensor& x, const Tensor& ids, const Visit& visit) {
    const Extent extent(x.shape());
    for (std::size_t place = 0; place < x.floats().size(); ++place) {
        const Shape at = index_at(place, {extent.batch, extent.channels, extent.positions});
        visit(place, at[0], at[1], ids.integers()[at[0] * extent.positions + at[2]]);
    }
}

}  // namespace

void compute(const ops::Positions& op, Call& call) {
    const std::span ids = call.in[0].integers();
    const std::int64_t count = call.out[0].shape()[1];
    for (std::int64_t n = 0; n < call.out[0].shape()[0]; ++n) {
        op.number(
            count,
            [&](auto place) { return ids.empty() || ids[n * call.in[0].shape()[1] + place] >= 0; },
            [&](auto place, auto position) {
                call.out[0].integers()[n * count + place] = position;
            });
    }
}

void compute(const ops::PositionMask& op, Call& call) {
    const std::int64_t count = call.in[0].shape()[1];
    for (std::int64_t n = 0; n < call.in[0].shape()[0]; ++n) {
        op.weigh(
            count, [&](auto place) { return call.in[0].integers()[n * count + place]; },
            [&](auto place, float weight) { call.output()[n * count + place] = weight; });
    }
}

void compute(const ops::Embedding& /*op*/, Call& call) {
    const Shape& table = call.in[1].shape();
    for_each_with_id(call.out[0], call.in[0], [&](auto place, auto, auto c, auto id) {
        call.output()[place] = id >= 0 && id < table[0] ? call.input(1)[id * table[1] + c] : 0;
    });
}

void compute(const ops::EmbeddingGrad& op, Call& call) {
    std::vector<double> sums(call.output().size());
    for_each_with_id(call.in[1], call.in[0], [&](auto place, auto, auto c, auto id) {
        if (id >= 0 && id < op.rows) {
            sums[id * call.out[0].shape()[1] + c] += call.input(1)[place];
        }
    });
    store(sums, call.output());
}

void compute(const ops::RoPE& op, Call& call) {
    const std::int64_t half = op.head_size / 2;
    const std::size_t apart = half * Extent(call.in[0].shape()).positions;
    const std::span x = call.input(0);
    for_each_with_id(call.in[0], call.in[1], [&](auto place, auto, auto c, auto position) {
        const double angle = static_cast<float>(position) * op.frequency(c % half);
        const double partner = c % op.head_size < half ? -x[place + apart] : x[place - apart];
        call.output()[place] =
            static_cast<float>(x[place] * std::cos(angle) + partner * std::sin(angle));
    });
}

void compute(const ops::CacheUpdate& /*op*/, Call& call) {
    const Extent cache(call.in[0].shape());
    for_each_with_id(call.in[1], call.in[2], [&](auto place, auto n, auto c, auto position) {
        if (position >= 0 && position < cache.positions) {
            call.input(0)[(n * cache.channels + c) * cache.positions + position] =
                call.input(1)[place];
        }
    });
}

}  // namespace tidemark::reference
