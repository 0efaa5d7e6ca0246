#pragma once

#include "engine/backends/cpu/simd/walk.h"

namespace tidemark::cpu {

/// Writes a row for each of `count` outputs from `first` on: the source's channels at each tap, and
/// zeros for padding. It may write up to a vector beyond the end of each.
struct Patches {
    const Walk* walk = nullptr;
    Index channels = 0;
    Index first = 0;
    Index count = 0;
    const float* source = nullptr;
    float* rows = nullptr;
    Index stride = 0;
};

void gather_patches(const Patches& task);

/// One line of a max pool. With `dy`, it writes the gradient of
/// those windows instead, to `out` as laid out in x.
struct PoolLine {
    const Walk* walk = nullptr;
    Index channels = 0;
    Line line;
    const float* x = nullptr;
    const float* dy = nullptr;
    float* out = nullptr;
    /// Whether the gradient is added to what is there.
    bool adds = false;
};

void pool_line(const PoolLine& task);

}  // namespace tidemark::cpu
