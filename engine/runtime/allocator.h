#pragma once

#include <cstdint>

#include "engine/backends/backend.h"

namespace tidemark {

/// The one way to device memory, which it meters. It must outlive what it hands out.
class Allocator {
public:
    explicit Allocator(const Backend& backend) : backend_(backend) {}
    Allocator(const Allocator&) = delete;
    Allocator& operator=(const Allocator&) = delete;

    /// Throws an InputError, with both numbers, if the device has less to give.
    DeviceMemory allocate(Bytes size);

    Bytes held_bytes() const { return held_; }
    Bytes peak_bytes() const { return peak_; }
    std::int64_t allocations() const { return allocations_; }

private:
    const Backend& backend_;
    Bytes held_ = 0;
    Bytes peak_ = 0;
    std::int64_t allocations_ = 0;
};

}  // namespace tidemark
