#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace tidemark::fake_cuda {

// A stand-in for the calls of CUDA, cuBLAS and cuDNN that need a device. Loaded ahead of the real
// libraries, it takes those calls, and leaves them the rest. It is stricter than they are:
//   - device addresses are none that the host can read, and are never given out twice;
//   - queued work runs only when the host waits for it;
//   - what the documentation forbids or leaves undefined is a fault, and the call fails.

/// FAKE_CUDA may set one at the start: no-gpu, old-driver, old-gpu or wrong-products.
struct Conditions {
    int driver_version = 99'000;
    int gpus = 1;
    int capability = 90;
    std::size_t memory = std::size_t{8} << 30U;
    /// What a context holds before the first allocation.
    std::size_t driver_memory = std::size_t{300} << 20U;
    bool has_wrong_products = false;
    bool declines_convolutions = false;
    /// As newer versions may, though the tables do not list it for channels-last filters.
    bool offers_winograd = false;
    /// The faster algorithms ask for this many times their operands.
    std::size_t workspace_factor = 1;
};

struct Counts {
    /// Of the host for a stream or an event.
    std::int64_t waits = 0;
    /// Kernels and libraries' calls that were queued one by one.
    std::int64_t launches = 0;
    std::int64_t recordings = 0;
    std::int64_t replays = 0;
    /// Memory and handles that are not given back yet.
    std::int64_t held = 0;
};

Conditions& conditions();
Counts& counts();
/// Since the last call. They go to standard error too.
std::vector<std::string> take_faults();
/// Those that the module has registered, and that were never launched.
std::vector<std::string> unused_kernels();

}  // namespace tidemark::fake_cuda
