#pragma once

#include <cstdint>

#include "engine/backends/backend.h"

namespace tidemark {

/// The one way to device memory, which it meters. It must outlive what it hands out.
class Allocator {
public:
    Allocator() = default;
    Allocator(const Allocator&) = delete;
    Allocator& operator=(const Allocator&) = delete;

    DeviceMemory allocate(const Backend& backend, Bytes size);
    /// Starts measuring the peak anew, from what is held now.
    void reset_peak() { peak_ = held_; }

    Bytes held_bytes() const { return held_; }
    Bytes peak_bytes() const { return peak_; }
    std::int64_t allocations() const { return allocations_; }

private:
    Bytes held_ = 0;
    Bytes peak_ = 0;
    std::int64_t allocations_ = 0;
};

}  // namespace tidemark
