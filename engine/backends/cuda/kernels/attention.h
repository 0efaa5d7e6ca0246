#pragma once

#include <array>
#include <cmath>

#include "engine/backends/cuda/kernels/grid.h"
#include "engine/ir/ops/attention.h"

// Each thread makes the weights of one query, or of one key, again whenever it needs them. A line
// is one head of one place of one sample.

namespace tidemark::cuda {

struct AttentionInputs {
    ops::Attention op;
    ops::Heads<Index> heads;
    In q;
    In k;
    In v;
    Integers query_positions;
    Integers key_positions;
    /// Null without dropout.
    Integers rng_key;

    /// Calls `visit(key line)` for each that a query line sees.
    template <class Visit>
    TIDEMARK_DEVICE void for_keys(Index query, const Visit& visit) const {
        const Index row = query / heads.count;
        const Index first = row / heads.queries * heads.keys;
        for (Index key = first; key < first + heads.keys; ++key) {
            if (op.sees(query_positions[row], key_positions[key])) {
                visit(key * heads.shared + query % heads.count / heads.group());
            }
        }
    }

    /// The other way round.
    template <class Visit>
    TIDEMARK_DEVICE void for_queries(Index key, const Visit& visit) const {
        const Index row = key / heads.shared;
        const Index first = row / heads.keys * heads.queries;
        for (Index query = first; query < first + heads.queries; ++query) {
            for (Index member = 0;
                 member < heads.group() && op.sees(query_positions[query], key_positions[row]);
                 ++member) {
                visit(query * heads.count + key % heads.shared * heads.group() + member);
            }
        }
    }

    TIDEMARK_DEVICE float dot(In a, Index line_a, In b, Index line_b) const {
        float sum = 0;
        for (Index c = 0; c < heads.size; ++c) {
            sum += a[line_a * heads.size + c] * b[line_b * heads.size + c];
        }
        return sum;
    }

    TIDEMARK_DEVICE void clear(Out to, Index line) const {
        for (Index c = 0; c < heads.size; ++c) {
            to[line * heads.size + c] = 0;
        }
    }

    TIDEMARK_DEVICE void add(Out to, Index line, float factor, In from, Index from_line) const {
        for (Index c = 0; c < heads.size; ++c) {
            to[line * heads.size + c] += factor * from[from_line * heads.size + c];
        }
    }

    TIDEMARK_DEVICE float scale() const { return 1 / std::sqrt(static_cast<float>(heads.size)); }
    TIDEMARK_DEVICE float score(Index query, Index key) const {
        return scale() * dot(q, query, k, key);
    }

    /// What dropout multiplies that weight by.
    TIDEMARK_DEVICE float kept(Index query, Index key) const {
        if (rng_key.is_null()) {
            return 1;
        }
        const std::array<std::int32_t, ops::Dropout::key_size> words{rng_key[0], rng_key[1],
                                                                     rng_key[2]};
        const Index row = query / heads.count;
        return ops::DropoutMask(op.dropout, words.data(), heads.weights())(
            heads.weight_at(row / heads.queries, query % heads.count, row % heads.queries,
                            key / heads.shared % heads.keys));
    }
};

/// A thread for each query line.
struct Attention {
    AttentionInputs in;
    Out y;
    Out log_sums;

    TIDEMARK_DEVICE void operator()(Index query) const {
        float highest = -1e30f;
        float sum = 0;
        in.for_keys(query, [&](Index key) {
            const float score = in.score(query, key);
            const float top = std::max(highest, score);
            sum = sum * std::exp(highest - top) + std::exp(score - top);
            highest = top;
        });
        log_sums[query] = sum == 0 ? 0 : highest + std::log(sum);
        in.clear(y, query);
        in.for_keys(query, [&](Index key) {
            in.add(y, query, std::exp(in.score(query, key) - highest) / sum * in.kept(query, key),
                   in.v, key);
        });
    }
};

struct AttentionSlopes {
    AttentionInputs in;
    In dy;
    In y;
    In log_sums;

    /// A weight as it was used, and the gradient of its dot product.
    TIDEMARK_DEVICE Pair at(Index query, Index key) const {
        const float weight = std::exp(in.score(query, key) - log_sums[query]);
        const float kept = in.kept(query, key);
        return {weight * kept,
                in.scale() * weight *
                    (kept * in.dot(dy, query, in.v, key) - in.dot(dy, query, y, query))};
    }
};

/// A thread for each query line.
struct QueryGrad {
    AttentionSlopes slopes;
    Out dq;

    TIDEMARK_DEVICE void operator()(Index query) const {
        const AttentionInputs& in = slopes.in;
        in.clear(dq, query);
        in.for_keys(query,
                    [&](Index key) { in.add(dq, query, slopes.at(query, key).second, in.k, key); });
    }
};

/// A thread for each key line.
struct KeyGrad {
    AttentionSlopes slopes;
    Out dk;
    Out dv;

    TIDEMARK_DEVICE void operator()(Index key) const {
        const AttentionInputs& in = slopes.in;
        in.clear(dk, key);
        in.clear(dv, key);
        in.for_queries(key, [&](Index query) {
            const Pair found = slopes.at(query, key);
            in.add(dv, key, found.first, slopes.dy, query);
            in.add(dk, key, found.second, in.q, query);
        });
    }
};

}  // namespace tidemark::cuda
