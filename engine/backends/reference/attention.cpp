#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/backends/reference/kernels.h"

namespace tidemark::reference {
namespace {

/// One query of one head, with the keys that it sees.
class Query {
public:
    struct Key {
        std::int64_t place = 0;
        double score = 0;
        /// What dropout multiplies its weight by.
        double kept = 1;
    };

    /// `in` are the attention's own inputs.
    Query(const ops::Attention& op, std::span<const Tensor> in, std::int64_t row)
        : heads(op, in[0].shape(), in[1].shape()),
          scale(1 / std::sqrt(heads.size)),
          sample_(row / heads.queries / heads.count),
          head_(row / heads.queries % heads.count),
          place_(row % heads.queries) {
        for (std::int64_t place = 0; place < heads.keys; ++place) {
            if (!op.sees(in[3].integers()[sample_ * heads.queries + place_],
                         in[4].integers()[sample_ * heads.keys + place])) {
                continue;
            }
            Key& key = keys.emplace_back(place);
            key.score = scale * dot(in[0], in[1], key);
            if (op.dropout.rate > 0) {
                key.kept = ops::DropoutMask(op.dropout, in[5].integers().data(), heads.weights())(
                    heads.weight_at(sample_, head_, place_, place));
            }
        }
    }

    /// Where channel c of its head is, in a tensor like q and in one like k.
    std::int64_t at(std::int64_t c) const {
        return ((sample_ * heads.count + head_) * heads.size + c) * heads.queries + place_;
    }
    std::int64_t at(std::int64_t c, const Key& key) const {
        return ((sample_ * heads.shared + head_ / heads.group()) * heads.size + c) * heads.keys +
               key.place;
    }

    double dot(const Tensor& like_q, const Tensor& like_k, const Key& key) const {
        double sum = 0;
        for (std::int64_t c = 0; c < heads.size; ++c) {
            sum += double{like_q.floats()[at(c)]} * like_k.floats()[at(c, key)];
        }
        return sum;
    }

    ops::Heads<std::int64_t> heads;
    double scale;
    std::vector<Key> keys;

private:
    std::int64_t sample_;
    std::int64_t head_;
    std::int64_t place_;
};

}  // namespace

void compute(const ops::Attention& op, Call& call) {
    std::vector<double> y(call.output().size());
    for (std::int64_t row = 0; row < std::ssize(call.output(1)); ++row) {
        const Query query(op, call.in, row);
        if (query.keys.empty()) {
            continue;
        }
        const double highest = std::ranges::max(query.keys, {}, &Query::Key::score).score;
        double sum = 0;
        for (const Query::Key& key : query.keys) {
            sum += std::exp(key.score - highest);
        }
        call.output(1)[row] = static_cast<float>(highest + std::log(sum));
        for (const Query::Key& key : query.keys) {
            for (std::int64_t c = 0; c < query.heads.size; ++c) {
                y[query.at(c)] += std::exp(key.score - highest) / sum * key.kept *
                                  call.input(2)[query.at(c, key)];
            }
        }
    }
    store(y, call.output());
}

void compute(const ops::AttentionGrad& op, Call& call) {
    const std::span<const Tensor> own = std::span(call.in).subspan(ops::AttentionGrad::own);
    const std::span dy = call.input(0);
    std::vector<double> dq(call.output(0).size());
    std::vector<double> dk(call.output(1).size());
    std::vector<double> dv(call.output(2).size());
    for (std::int64_t row = 0; row < std::ssize(call.input(2)); ++row) {
        const Query query(op.attention, own, row);
        double mean_slope = 0;
        for (std::int64_t c = 0; c < query.heads.size; ++c) {
            mean_slope += double{dy[query.at(c)]} * call.input(1)[query.at(c)];
        }
        for (const Query::Key& key : query.keys) {
            const double weight = std::exp(key.score - call.input(2)[row]);
            const double dscore =
                query.scale * weight * (key.kept * query.dot(call.in[0], own[2], key) - mean_slope);
            for (std::int64_t c = 0; c < query.heads.size; ++c) {
                dq[query.at(c)] += dscore * own[1].floats()[query.at(c, key)];
                dk[query.at(c, key)] += dscore * own[0].floats()[query.at(c)];
                dv[query.at(c, key)] += weight * key.kept * dy[query.at(c)];
            }
        }
    }
    store(dq, call.output(0));
    store(dk, call.output(1));
    store(dv, call.output(2));
}

}  // namespace tidemark::reference
