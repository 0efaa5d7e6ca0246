#pragma once

#include "engine/backends/cpu/simd/index.h"
#include "engine/ir/ops/attention.h"

namespace tidemark::cpu {

/// What an attention's passes share. The tensors are whole, and channels-last.
struct AttentionTensors {
    /// Queries and keys meet in tiles of this many by this many.
    static constexpr Index tile = 64;
    static constexpr Index tile_stride = padded_stride(tile);

    static constexpr Index work_floats(Index head_size) {
        return (3 * tile + 2 * head_size + 4) * tile_stride + 5 * tile * padded_stride(head_size);
    }

    ops::Attention op;
    ops::Heads<Index> heads;
    const float* q;
    const float* k;
    const float* v;
    const std::int32_t* query_positions;
    const std::int32_t* key_positions;
    /// Null without dropout.
    const std::int32_t* rng_key;
    float* y;
    float* log_sums;
    float* work;
};

/// One tile of a head's queries, from `first` on, against all keys.
struct AttentionForward {
    AttentionTensors at;
    Index sample;
    Index head;
    Index first;
};

void attend(const AttentionForward& task);

/// All that reads one head of a sample's keys.
struct AttentionBackward {
    static constexpr Index work_floats(const ops::Heads<Index>& heads) {
        return AttentionTensors::work_floats(heads.size) +
               4 * heads.keys * padded_stride(heads.size);
    }

    AttentionTensors at;
    Index sample;
    Index key_head;
    const float* dy;
    float* dq;
    float* dk;
    float* dv;
};

void differentiate_attention(const AttentionBackward& task);

}  // namespace tidemark::cpu
