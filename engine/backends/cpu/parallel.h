#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <numeric>
#include <utility>

#include "engine/backends/backend.h"

namespace tidemark::cpu {

constexpr std::int64_t max_slices = 256;

/// How many slices to cut `count` items into, each item being `cost` elements' worth of work. It
/// does not depend on the number of threads, so neither does the order of any sum.
constexpr std::int64_t slice_count(std::int64_t count, std::int64_t cost) {
    constexpr std::int64_t worth_a_thread = 16'384;
    return std::max<std::int64_t>(std::min({count * cost / worth_a_thread, count, max_slices}), 1);
}

/// Calls `work(slice, begin, end)` for each slice, on all threads.
template <class Work>
void for_each_slice(std::int64_t count, std::int64_t cost, const Work& work) {
    const std::int64_t slices = slice_count(count, cost);
#pragma omp parallel for schedule(static) if (slices > 1)
    for (std::int64_t slice = 0; slice < slices; ++slice) {
        work(slice, count * slice / slices, count * (slice + 1) / slices);
    }
}

/// Calls `work(index)` for each item.
template <class Work>
void parallel_for(std::int64_t count, std::int64_t cost, const Work& work) {
    for_each_slice(count, cost, [&](std::int64_t, std::int64_t begin, std::int64_t end) {
        for (std::int64_t index = begin; index < end; ++index) {
            work(index);
        }
    });
}

/// Calls `work(index)` for each element, vectorised. Capture by value, so that it can be.
template <class Work>
void for_each_element(std::int64_t count, const Work& work) {
    for_each_slice(count, 1, [&](std::int64_t, std::int64_t begin, std::int64_t end) {
        const Work local = work;
#pragma omp simd
        for (std::int64_t index = begin; index < end; ++index) {
            local(index);
        }
    });
}

/// Calls `work(item, room)` for each item, where `room` is the calling thread's own `floats` of the
/// scratch. A thread begins with its own run of items, whose data its caches are likely to hold,
/// and then helps the others. So items must not share a sum.
template <class Work>
void for_each_task(std::int64_t count, int threads, float* scratch, std::int64_t floats,
                   const Work& work) {
    const std::int64_t runs = std::min<std::int64_t>(threads, max_slices);
    std::array<std::atomic<std::int64_t>, max_slices> taken{};
#pragma omp parallel for schedule(static) if (count > 1)
    for (int thread = 0; thread < threads; ++thread) {
        for (std::int64_t turn = 0; turn < runs; ++turn) {
            const std::int64_t run = (thread + turn) % runs;
            const std::int64_t begin = count * run / runs;
            const std::int64_t size = count * (run + 1) / runs - begin;
            for (std::int64_t item = taken[run]++; item < size; item = taken[run]++) {
                work(begin + item, scratch + thread * floats);
            }
        }
    }
}

template <class Term>
double parallel_sum(std::int64_t count, std::int64_t cost, const Term& term) {
    std::array<double, max_slices> sums{};
    for_each_slice(count, cost, [&](std::int64_t slice, std::int64_t begin, std::int64_t end) {
        double sum = 0;
        for (std::int64_t index = begin; index < end; ++index) {
            sum += term(index);
        }
        sums[slice] = sum;
    });
    return std::accumulate(sums.begin(), sums.end(), 0.0);
}

/// A kernel that is a loop of our own.
inline Kernel loop_kernel(Launch launch, Bytes scratch_bytes = 0) {
    return plain_kernel("loop", std::move(launch), scratch_bytes);
}

}  // namespace tidemark::cpu
