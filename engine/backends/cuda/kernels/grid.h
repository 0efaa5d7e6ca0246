#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#ifdef __CUDACC__
#define TIDEMARK_DEVICE __device__
#else
#define TIDEMARK_DEVICE
#endif

namespace tidemark::cuda {

// A kernel here is a value that says what each thread of each block does in each of its phases,
// with a barrier between phases. So the same code runs on a GPU and, thread by thread, on the
// host. There are two: Each and Reduce. The other files give them their work.

/// Division of wider integers is slow on a GPU, so the back end refuses larger tensors.
using Index = std::int32_t;
constexpr std::int64_t max_elements = 2'000'000'000;
constexpr Index block_threads = 256;

/// Only an emulator runs kernels on the host. It defines this, as where those device bytes lie.
void* emulated_memory(const void* device_address, std::size_t bytes);

/// An address in device memory.
template <class T>
class Pointer {
public:
    Pointer(std::byte* address) : address_(reinterpret_cast<T*>(address)) {}
    constexpr Pointer(std::nullptr_t) : address_(nullptr) {}

    TIDEMARK_DEVICE bool is_null() const { return address_ == nullptr; }
    TIDEMARK_DEVICE T& operator[](Index index) const {
#ifdef __CUDACC__
        return address_[index];
#else
        return *static_cast<T*>(emulated_memory(address_ + index, sizeof(T)));
#endif
    }

private:
    T* address_;
};

using In = Pointer<const float>;
using Out = Pointer<float>;
using Integers = Pointer<const std::int32_t>;

constexpr Index parts_to_cover(Index count, Index size) {
    return (count - 1) / size + 1;
}

struct Thread {
    Index block;
    Index number;
};

/// Calls `work(index)` for every index below `count`, in no order.
template <class Work>
struct Each {
    static constexpr int phases = 1;
    struct Shared {};

    Work work;
    Index count;

    constexpr Index blocks() const { return parts_to_cover(count, block_threads); }
    TIDEMARK_DEVICE void operator()(int /*phase*/, Thread thread, Shared& /*shared*/) const {
        if (const Index index = thread.block * block_threads + thread.number; index < count) {
            work(index);
        }
    }
};

/// How sums over `rows` are dealt out. It depends on sizes alone, and so does their rounding.
struct ReduceShape {
    Index results;
    Index rows;
    /// The results that a block works on, side by side. Its other threads take further rows.
    Index lanes;
    /// The blocks that share a result.
    Index parts;
};

/// Adds up `term(result, row)` over the rows, and calls `term.finish(result, sum)`. With several
/// parts it leaves partial sums instead, and a second launch adds those up.
template <class Term>
struct Reduce {
    static constexpr int phases = 3;
    static constexpr Index fan_in = 16;
    using Sum = typename Term::Sum;  // NOLINT(readability-redundant-typename): for nvcc 12
    using Shared = std::array<Sum, block_threads>;

    Term term;
    ReduceShape shape;
    Pointer<Sum> partials;
    bool reads_partials;

    constexpr Index blocks() const {
        return parts_to_cover(shape.results, shape.lanes) * shape.parts;
    }
    TIDEMARK_DEVICE void operator()(int phase, Thread thread, Shared& shared) const {
        const Index depth = block_threads / shape.lanes;
        const Index level = thread.number / shape.lanes;
        const Index part = thread.block % shape.parts;
        const Index result = thread.block / shape.parts * shape.lanes + thread.number % shape.lanes;
        if (result >= shape.results) {
            return;
        }
        if (phase == 0) {
            Sum sum{};
            for (Index row = part * depth + level; row < shape.rows; row += shape.parts * depth) {
                sum = sum +
                      (reads_partials ? partials[row * shape.results + result] : term(result, row));
            }
            shared[thread.number] = sum;
        } else if (phase == 1 && level < fan_in) {
            shared[thread.number] =
                gather(shared, thread.number, fan_in * shape.lanes, block_threads);
        } else if (phase == 2 && level == 0) {
            const Sum sum = gather(shared, thread.number, shape.lanes,
                                   (depth < fan_in ? depth : fan_in) * shape.lanes);
            if (shape.parts == 1) {
                term.finish(result, sum);
            } else {
                partials[part * shape.results + result] = sum;
            }
        }
    }

    TIDEMARK_DEVICE static Sum gather(const Shared& shared, Index first, Index step, Index end) {
        Sum sum = shared[first];
        for (Index place = first + step; place < end; place += step) {
            sum = sum + shared[place];
        }
        return sum;
    }
};

/// Two sums that are made in one pass.
struct Pair {
    float first;
    float second;

    TIDEMARK_DEVICE Pair operator+(Pair other) const {
        return {first + other.first, second + other.second};
    }
};

/// What the CUDA runtime knows a kernel by. kernels.cu defines it for those in all.def.
template <class Program>
const void* entry_point();

}  // namespace tidemark::cuda
