#include <algorithm>
#include <array>
#include <cmath>

#include "engine/backends/cpu/kernels.h"
#include "engine/backends/cpu/parallel.h"
#include "engine/backends/cpu/simd/index.h"
#include "engine/backends/offloading.h"

namespace tidemark::cpu {
namespace {

/// Each value with the one `half` after it. `to` may be `from`.
void turn_pairs(Index count, Index half, const float* cosines, const float* sines,
                const float* from, float* to) {
#pragma omp simd
    for (Index pair = 0; pair < count; ++pair) {
        const float first = from[pair];
        const float second = from[pair + half];
        to[pair] = first * cosines[pair] - second * sines[pair];
        to[pair + half] = second * cosines[pair] + first * sines[pair];
    }
}

}  // namespace

Kernel choose(const ops::Positions& op, const Request& request) {
    return loop_kernel([op, in = request.in[0], out = request.out[0].shape](const Operands& at) {
        auto* positions = reinterpret_cast<std::int32_t*>(at.outputs[0]);
        for (Index n = 0; n < out[0]; ++n) {
            const auto is_real = [&](Index place) {
                return in.dtype != DType::i32 ||
                       at.input<std::int32_t>(0)[n * in.shape[1] + place] >= 0;
            };
            op.number(out[1], is_real, [&](Index place, std::int32_t position) {
                positions[n * out[1] + place] = position;
            });
        }
    });
}

Kernel choose(const ops::PositionMask& op, const Request& request) {
    return loop_kernel([op, x = Extent(request.out[0].shape)](const Operands& at) {
        for (Index first = 0; first < x.rows(); first += x.positions) {
            op.weigh(
                x.positions, [&](Index place) { return at.input<std::int32_t>(0)[first + place]; },
                [&](Index place, float weight) { at.output()[first + place] = weight; });
        }
    });
}

Kernel choose(const ops::Embedding& /*op*/, const Request& request) {
    return loop_kernel(
        [y = Extent(request.out[0].shape), ids = request.in[1].shape[0]](const Operands& at) {
            parallel_for(y.rows(), y.channels, [&](Index row) {
                float* to = at.output() + row * y.channels;
                if (const Index id = at.input<std::int32_t>(0)[row]; id >= 0 && id < ids) {
                    std::copy_n(at.input(1) + id * y.channels, y.channels, to);
                } else {
                    std::fill_n(to, y.channels, 0.0f);
                }
            });
        });
}

Kernel streaming_embedding(const Request& request) {
    return loop_kernel(
        [y = Extent(request.out[0].shape), ids = request.in[1].shape[0]](const Operands& at) {
            for (Index row = 0; row < y.rows(); ++row) {
                const std::span to(at.output() + row * y.channels, y.channels);
                if (const Index id = at.input<std::int32_t>(0)[row]; id >= 0 && id < ids) {
                    at.input<OffloadedTensor>(1)->read(id * y.channels, to);
                } else {
                    std::ranges::fill(to, 0.0f);
                }
            }
        });
}

// Each slice of the table looks through all the ids, so each row's sum keeps its order.
Kernel choose(const ops::EmbeddingGrad& op, const Request& request) {
    return loop_kernel([op, y = Extent(request.in[1].shape)](const Operands& at) {
        for_each_slice(op.rows, divide_up(y.channels, 8), [&](Index, Index begin, Index end) {
            std::fill(at.output() + begin * y.channels, at.output() + end * y.channels, 0.0f);
            for (Index row = 0; row < y.rows(); ++row) {
                if (const Index id = at.input<std::int32_t>(0)[row]; id >= begin && id < end) {
                    float* sum = at.output() + id * y.channels;
                    std::transform(sum, sum + y.channels, at.input(1) + row * y.channels, sum,
                                   std::plus<>{});
                }
            }
        });
    });
}

Kernel choose(const ops::RoPE& op, const Request& request) {
    const Index half = op.head_size / 2;
    std::vector<float> frequencies(half);
    for (Index pair = 0; pair < half; ++pair) {
        frequencies[pair] = op.frequency(pair);
    }
    return loop_kernel([=, x = Extent(request.in[0].shape)](const Operands& at) {
        parallel_for(x.rows(), 4 * x.channels, [&](Index row) {
            const float* from = at.input(0) + row * x.channels;
            float* to = at.output() + row * x.channels;
            const auto position = static_cast<float>(at.input<std::int32_t>(1)[row]);
            constexpr Index run = 32;
            std::array<float, run> cosines;
            std::array<float, run> sines;
            for (Index start = 0; start < half; start += run) {
                const Index count = std::min(run, half - start);
                for (Index pair = 0; pair < count; ++pair) {
                    cosines[pair] = std::cos(position * frequencies[start + pair]);
                    sines[pair] = std::sin(position * frequencies[start + pair]);
                }
                for (Index c = start; c < x.channels; c += 2 * half) {
                    turn_pairs(count, half, cosines.data(), sines.data(), from + c, to + c);
                }
            }
        });
    });
}

Kernel choose(const ops::CacheUpdate& /*op*/, const Request& request) {
    return loop_kernel([room = Extent(request.in[0].shape).positions,
                        x = Extent(request.in[1].shape)](const Operands& at) {
        for (Index row = 0; row < x.rows(); ++row) {
            if (const Index position = at.input<std::int32_t>(2)[row];
                position >= 0 && position < room) {
                std::copy_n(at.input(1) + row * x.channels, x.channels,
                            at.input(0) + (row / x.positions * room + position) * x.channels);
            }
        }
    });
}

}  // namespace tidemark::cpu
