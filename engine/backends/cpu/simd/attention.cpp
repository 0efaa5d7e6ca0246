#include "engine/backends/cpu/simd/attention.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "engine/backends/cpu/simd/product.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/backends/cpu/simd/attention.cpp"
#include <hwy/foreach_target.h>

#include "engine/backends/cpu/simd/functions.h"

HWY_BEFORE_NAMESPACE();
namespace tidemark::cpu::HWY_NAMESPACE {
namespace {

// A tile of scores has a row for each key and a column for each query, so what a softmax keeps for
// each query lies along vectors, and no sum crosses lanes. Scores are in bits, for power_of_two().

constexpr Index tile = AttentionTensors::tile;
constexpr Index stride = AttentionTensors::tile_stride;
constexpr float far = 1e30f;

HWY_INLINE void copy_lines(Index rows, Index columns, const float* from, Index from_stride,
                           float* to, Index to_stride) {
    for (Index row = 0; row < rows; ++row) {
        for_each_vector(columns, [&](auto access, Index at) HWY_ATTR {
            access.store(access.load(from + row * from_stride + at), to + row * to_stride + at);
        });
    }
}

/// Some queries of one head, and the walk over the keys that they see.
class QueryTile {
public:
    HWY_INLINE QueryTile(const AttentionTensors& at, Index sample, Index head, Index first)
        : count(std::min(tile, at.heads.queries - first)),
          width(divide_up(count, lanes) * lanes),
          size(at.heads.size),
          near_stride(padded_stride(size)),
          query_stride(at.heads.count * size),
          key_stride(at.heads.shared * size),
          scale(1 / std::sqrt(static_cast<float>(size))),
          at_(at),
          sample_(sample),
          head_(head),
          first_(first),
          free_(at.work),
          scores_(take(tile * stride)),
          kept_(take(tile * stride)),
          limits_(take(stride)),
          queries_(turned(at.q, scale * std::numbers::log2e_v<float>)) {
        std::fill_n(limits_, width, -1.0f);
        for (Index query = 0; query < count; ++query) {
            const std::int32_t position = at.query_positions[row() + query];
            limits_[query] = at.op.causal || position < 0 ? static_cast<float>(position) : far;
            highest_limit_ = std::max(highest_limit_, limits_[query]);
        }
    }

    HWY_INLINE float* take(Index floats) { return std::exchange(free_, free_ + floats); }

    /// Its place in a tensor like q, of a key in one like k, and of a query's log-sum-exp.
    Index start() const { return row() * query_stride + head_ * size; }
    Index start_of(Index key) const {
        return (sample_ * at_.heads.keys + key) * key_stride + head_ / at_.heads.group() * size;
    }
    float& log_sum(Index query) const {
        return at_.log_sums[(row() + query) * at_.heads.count + head_];
    }

    /// Its part of a tensor like q, times a factor, with a column for each query.
    HWY_INLINE float* turned(const float* like_q, float factor) {
        float* to = take(size * stride);
        transpose({count, size, like_q + start(), query_stride, to, stride});
        for (float* line = to; line < to + size * stride; line += stride) {
            std::fill(line + count, line + width, 0.0f);
            for (Index at = 0; at < width; at += lanes) {
                Whole::store(Whole::load(line + at) * all(factor), line + at);
            }
        }
        return to;
    }

    /// Rows that lie a whole layer apart would share a few cache sets.
    HWY_INLINE void bring_near(const float* from, Index from_stride, Index rows, float* to) const {
        copy_lines(rows, size, from, from_stride, to, near_stride);
    }

    struct Keys {
        Index first;
        Index count;
        const float* k;
        const float* v;
        /// Minus infinity where a query does not see a key.
        float* scores;
        /// What dropout multiplies each weight by; or null.
        const float* kept;
    };

    /// `fetch(first, count)` gives those rows of k and v, `near_stride` apart.
    template <class Fetch, class Visit>
    HWY_INLINE void for_each_seen(const Fetch& fetch, const Visit& visit) {
        const std::int32_t* positions = at_.key_positions + sample_ * at_.heads.keys;
        for (Index first = 0; first < at_.heads.keys; first += tile) {
            Index keys = std::min(tile, at_.heads.keys - first);
            while (keys > 0 && rank_of(positions[first + keys - 1]) > highest_limit_) {
                --keys;
            }
            if (keys == 0) {
                continue;
            }
            const auto [k, v] = fetch(first, keys);
            multiply({.rows = keys,
                      .inner = size,
                      .columns = width,
                      .a = k,
                      .a_row_stride = near_stride,
                      .b = queries_,
                      .b_stride = stride,
                      .c = scores_,
                      .c_stride = stride});
            hide(positions + first, keys);
            visit(Keys{first, keys, k, v, scores_,
                       at_.rng_key == nullptr ? nullptr : draw(first, keys)});
        }
    }

    const Index count;
    /// In whole vectors.
    const Index width;
    const Index size;
    const Index near_stride;
    const Index query_stride;
    const Index key_stride;
    const float scale;

private:
    /// A query sees the keys up to its limit.
    static float rank_of(std::int32_t position) {
        return position < 0 ? 2 * far : static_cast<float>(position);
    }

    Index row() const { return sample_ * at_.heads.queries + first_; }

    HWY_INLINE void hide(const std::int32_t* positions, Index keys) const {
        const float lowest_limit = *std::min_element(limits_, limits_ + count);
        for (Index key = 0; key < keys; ++key) {
            const float rank = rank_of(positions[key]);
            for (Index at = 0; rank > lowest_limit && at < width; at += lanes) {
                float* scores = scores_ + key * stride + at;
                Whole::store(hn::IfThenElse(all(rank) > Whole::load(limits_ + at), all(-HUGE_VALF),
                                            Whole::load(scores)),
                             scores);
            }
        }
    }

    HWY_INLINE const float* draw(Index first, Index keys) const {
        const ops::DropoutMask mask(at_.op.dropout, at_.rng_key, at_.heads.weights());
        const Index apart = at_.heads.keys;
        const Index columns = width;
        for (Index key = 0; key < keys; ++key) {
            const Index number = at_.heads.weight_at(sample_, head_, first_, first + key);
            float* kept = kept_ + key * stride;
#pragma omp simd
            for (Index query = 0; query < columns; ++query) {
                kept[query] = mask(number + query * apart);
            }
        }
        return kept_;
    }

    const AttentionTensors& at_;
    Index sample_;
    Index head_;
    Index first_;
    float* free_;
    float* scores_;
    float* kept_;
    float* limits_;
    float* queries_;
    float highest_limit_ = -1;
};

/// Turns a tile's scores into weights beside the highest so far, and brings what has been summed to
/// that scale.
HWY_INLINE void weigh(const QueryTile& queries, const QueryTile::Keys keys, float* highest,
                      float* sums, float* y) {
    for (Index at = 0; at < queries.width; at += lanes) {
        const Vector before = Whole::load(highest + at);
        Vector top = before;
        for (Index key = 0; key < keys.count; ++key) {
            top = hn::Max(top, Whole::load(keys.scores + key * stride + at));
        }
        const Vector shrink = power_of_two(before - top);
        Vector sum = Whole::load(sums + at) * shrink;
        for (Index place = at; place < keys.count * stride; place += stride) {
            const Vector weight = power_of_two(Whole::load(keys.scores + place) - top);
            sum = sum + weight;
            Whole::store(keys.kept == nullptr ? weight : weight * Whole::load(keys.kept + place),
                         keys.scores + place);
        }
        Whole::store(top, highest + at);
        Whole::store(sum, sums + at);
        for (Index place = at; place < queries.size * stride; place += stride) {
            Whole::store(Whole::load(y + place) * shrink, y + place);
        }
    }
}

HWY_FLATTEN void attend_in_vectors(const AttentionForward& task) {
    QueryTile queries(task.at, task.sample, task.head, task.first);
    float* y = queries.take(queries.size * stride);
    float* sums = queries.take(stride);
    float* highest = queries.take(stride);
    std::fill(y, highest, 0.0f);
    std::fill_n(highest, stride, -far);
    float* k = queries.take(tile * queries.near_stride);
    float* v = queries.take(tile * queries.near_stride);
    const auto fetch = [&](Index first, Index count) HWY_ATTR {
        queries.bring_near(task.at.k + queries.start_of(first), queries.key_stride, count, k);
        queries.bring_near(task.at.v + queries.start_of(first), queries.key_stride, count, v);
        return std::pair(k, v);
    };
    queries.for_each_seen(fetch, [&](const QueryTile::Keys& keys) HWY_ATTR {
        weigh(queries, keys, highest, sums, y);
        multiply({.rows = queries.size,
                  .inner = keys.count,
                  .columns = queries.width,
                  .a = keys.v,
                  .a_row_stride = 1,
                  .a_column_stride = queries.near_stride,
                  .b = keys.scores,
                  .b_stride = stride,
                  .c = y,
                  .c_stride = stride,
                  .addend = y});
    });
    for (Index query = 0; query < queries.count; ++query) {
        const float sum = sums[query];
        queries.log_sum(query) =
            sum == 0 ? 0 : highest[query] * std::numbers::ln2_v<float> + std::log(sum);
        sums[query] = sum == 0 ? 0 : 1 / sum;
    }
    for (float* line = y; line < y + queries.size * stride; line += stride) {
        for (Index at = 0; at < queries.width; at += lanes) {
            Whole::store(Whole::load(line + at) * Whole::load(sums + at), line + at);
        }
    }
    transpose({queries.size, queries.count, y, stride, task.at.y + queries.start(),
               queries.query_stride});
}

/// Turns scores into the weights that were used, and the weights' gradients into the scores'.
HWY_INLINE void unweigh(const QueryTile& queries, const QueryTile::Keys keys, const float* log_sums,
                        const float* mean_slopes, float* slopes) {
    const Vector scale = all(queries.scale);
    for (Index at = 0; at < queries.width; at += lanes) {
        const Vector log_sum = Whole::load(log_sums + at);
        const Vector mean_slope = Whole::load(mean_slopes + at);
        for (Index place = at; place < keys.count * stride; place += stride) {
            const Vector weight = power_of_two(Whole::load(keys.scores + place) - log_sum);
            const Vector kept = keys.kept == nullptr ? all(1) : Whole::load(keys.kept + place);
            Whole::store(weight * kept, keys.scores + place);
            Whole::store(weight * scale * hn::MulSub(Whole::load(slopes + place), kept, mean_slope),
                         slopes + place);
        }
    }
}

/// One head's keys and values and their gradients, in a thread's own memory. In the tensors, its
/// rows alternate with those that other threads write.
struct OwnKeys {
    float* k;
    float* v;
    float* dk;
    float* dv;
};

HWY_INLINE void differentiate_tile(const AttentionBackward& task, const OwnKeys& own, Index head,
                                   Index first) {
    QueryTile queries(task.at, task.sample, head, first);
    const Index size = queries.size;
    const Index near = queries.near_stride;
    const float* turned_dy = queries.turned(task.dy, 1);
    float* slopes = queries.take(tile * stride);
    float* q = queries.take(tile * near);
    float* dy = queries.take(tile * near);
    float* dq = queries.take(tile * near);
    float* log_sums = queries.take(stride);
    float* mean_slopes = queries.take(stride);
    std::fill(dq, mean_slopes + stride, 0.0f);
    queries.bring_near(task.at.q + queries.start(), queries.query_stride, queries.count, q);
    queries.bring_near(task.dy + queries.start(), queries.query_stride, queries.count, dy);
    for (Index query = 0; query < queries.count; ++query) {
        const float* y = task.at.y + queries.start() + query * queries.query_stride;
        Vector sum = all(0);
        for_each_vector(size, [&](auto access, Index at) HWY_ATTR {
            sum = hn::MulAdd(access.load(y + at), access.load(dy + query * near + at), sum);
        });
        mean_slopes[query] = hn::GetLane(hn::SumOfLanes(Tag(), sum));
        log_sums[query] = queries.log_sum(query) * std::numbers::log2e_v<float>;
    }
    const auto fetch = [&](Index key, Index /*count*/) {
        return std::pair(own.k + key * near, own.v + key * near);
    };
    queries.for_each_seen(fetch, [&](const QueryTile::Keys& keys) HWY_ATTR {
        multiply({.rows = keys.count,
                  .inner = size,
                  .columns = queries.width,
                  .a = keys.v,
                  .a_row_stride = near,
                  .b = turned_dy,
                  .b_stride = stride,
                  .c = slopes,
                  .c_stride = stride});
        unweigh(queries, keys, log_sums, mean_slopes, slopes);
        const auto add_to_keys = [&](const float* weights, const float* rows, float* like_k) {
            float* sums = like_k + keys.first * near;
            multiply({.rows = keys.count,
                      .inner = queries.count,
                      .columns = size,
                      .a = weights,
                      .a_row_stride = stride,
                      .b = rows,
                      .b_stride = near,
                      .c = sums,
                      .c_stride = near,
                      .addend = sums});
        };
        add_to_keys(keys.scores, dy, own.dv);
        add_to_keys(slopes, q, own.dk);
        multiply({.rows = queries.count,
                  .inner = keys.count,
                  .columns = size,
                  .a = slopes,
                  .a_row_stride = 1,
                  .a_column_stride = stride,
                  .b = keys.k,
                  .b_stride = near,
                  .c = dq,
                  .c_stride = near,
                  .addend = dq});
    });
    copy_lines(queries.count, size, dq, near, task.dq + queries.start(), queries.query_stride);
}

HWY_FLATTEN void differentiate_attention_in_vectors(const AttentionBackward& task) {
    const ops::Heads<Index>& heads = task.at.heads;
    const Index near = padded_stride(heads.size);
    const Index far_apart = heads.shared * heads.size;
    const Index start = task.sample * heads.keys * far_apart + task.key_head * heads.size;
    const Index floats = heads.keys * near;
    float* room = task.at.work + AttentionTensors::work_floats(heads.size);
    const OwnKeys own{room, room + floats, room + 2 * floats, room + 3 * floats};
    copy_lines(heads.keys, heads.size, task.at.k + start, far_apart, own.k, near);
    copy_lines(heads.keys, heads.size, task.at.v + start, far_apart, own.v, near);
    std::fill_n(own.dk, 2 * floats, 0.0f);
    for (Index member = 0; member < heads.group(); ++member) {
        for (Index first = 0; first < heads.queries; first += tile) {
            differentiate_tile(task, own, task.key_head * heads.group() + member, first);
        }
    }
    copy_lines(heads.keys, heads.size, own.dk, near, task.dk + start, far_apart);
    copy_lines(heads.keys, heads.size, own.dv, near, task.dv + start, far_apart);
}

}  // namespace
}  // namespace tidemark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tidemark::cpu {

TIDEMARK_DISPATCH(attend, AttentionForward)
TIDEMARK_DISPATCH(differentiate_attention, AttentionBackward)

}  // namespace tidemark::cpu
#endif
