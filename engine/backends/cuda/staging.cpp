#include "engine/backends/cuda/staging.h"

#include <algorithm>
#include <cstring>

namespace tidemark::cuda {

namespace {

constexpr Bytes half_bytes = mebibyte;

/// Calls `copy(offset on the host, offset in the stretch, bytes)` for all of a stretch of a tensor
/// as it lies on the GPU.
template <class Copy>
void for_each_run(const TensorType& type, Bytes start, Bytes size, const Copy& copy) {
    // Classes have no channel axis, so they lie as they are.
    const Extent x(is_floating(type.dtype) ? type.shape : Shape{type.elements()});
    if (x.channels == 1 || x.positions == 1) {
        copy(start, 0, size);
        return;
    }
    const Bytes element_bytes = size_of(type.dtype);
    std::int64_t channel = start / element_bytes % x.channels;
    std::int64_t position = start / element_bytes / x.channels % x.positions;
    std::int64_t sample = start / element_bytes / x.channels / x.positions;
    for (Bytes offset = 0; offset < size; offset += element_bytes) {
        copy(((sample * x.channels + channel) * x.positions + position) * element_bytes, offset,
             element_bytes);
        if (++channel == x.channels) {
            channel = 0;
            if (++position == x.positions) {
                position = 0;
                ++sample;
            }
        }
    }
}

}  // namespace

Staging::Staging(cudaStream_t stream) : stream_(stream) {
    for (Half& half : halves_) {
        half.memory = create<decltype(half.memory)>("cudaHostAlloc", cudaHostAlloc, half_bytes,
                                                    cudaHostAllocDefault);
        half.read = create<decltype(half.read)>("cudaEventCreateWithFlags",
                                                cudaEventCreateWithFlags, cudaEventDisableTiming);
    }
}

void Staging::upload(const Tensor& from, std::byte* to) {
    const std::byte* values = from.bytes().data();
    for (Bytes done = 0; done < from.type().bytes();) {
        const std::span<std::byte> pinned = take(from.type().bytes() - done);
        for_each_run(from.type(), done, std::ssize(pinned), [&](Bytes host, Bytes own, Bytes size) {
            std::memcpy(pinned.data() + own, values + host, size);
        });
        check(cudaMemcpyAsync(to + done, pinned.data(), pinned.size(), cudaMemcpyHostToDevice,
                              stream_),
              "an upload");
        done += std::ssize(pinned);
    }
}

void Staging::download(const std::byte* from, Tensor& to) {
    std::byte* values = to.bytes().data();
    auto* pinned = static_cast<std::byte*>(halves_.at(current_).memory.get());
    for (Bytes done = 0; done < to.type().bytes(); done += half_bytes) {
        // The stream's order puts this after every copy that reads the half.
        const Bytes count = std::min(half_bytes, to.type().bytes() - done);
        check(cudaMemcpyAsync(pinned, from + done, count, cudaMemcpyDeviceToHost, stream_),
              "a download");
        check(cudaStreamSynchronize(stream_), "work on the GPU");
        filled_ = 0;
        for_each_run(to.type(), done, count, [&](Bytes host, Bytes own, Bytes size) {
            std::memcpy(values + host, pinned + own, size);
        });
    }
}

std::span<std::byte> Staging::take(Bytes wanted) {
    if (filled_ == half_bytes) {
        check(cudaEventRecord(halves_.at(current_).read.get(), stream_), "cudaEventRecord");
        current_ = 1 - current_;
        filled_ = 0;
        check(cudaEventSynchronize(halves_.at(current_).read.get()), "cudaEventSynchronize");
    }
    const std::span room(static_cast<std::byte*>(halves_.at(current_).memory.get()) + filled_,
                         std::min(wanted, half_bytes - filled_));
    filled_ += aligned(std::ssize(room));
    return room;
}

}  // namespace tidemark::cuda
