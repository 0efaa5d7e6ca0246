#pragma once

#include <functional>

#include <cuda_runtime_api.h>

namespace tidemark::fake_cuda {

using Work = std::function<void()>;

/// Queues a kernel or a library's call, or adds it to the stream's capture.
void launch_in(cudaStream_t stream, Work work);
bool is_capturing(cudaStream_t stream);

/// For the calls that a thread may not make while it captures.
void forbid_in_own_capture();
/// For those that wait for every stream, which no thread may do while any captures.
void wait_for_device();

}  // namespace tidemark::fake_cuda
