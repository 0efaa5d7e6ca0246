#pragma once

#include <array>

#include "engine/backends/cuda/status.h"
#include "engine/ir/tensor.h"

namespace tidemark::cuda {

/// Carries tensors between PyTorch's order on the host and channels-last on the GPU, through two
/// halves of pinned memory: the host fills one while the GPU reads the other.
class Staging {
public:
    explicit Staging(cudaStream_t stream);

    /// Returns once the values are copied out of `from`, which is usually before they arrive.
    void upload(const Tensor& from, std::byte* to);
    void download(const std::byte* from, Tensor& to);

private:
    struct Half {
        Owned<void*, cudaFreeHost> memory;
        /// Follows the last copy from it.
        Owned<cudaEvent_t, cudaEventDestroy> read;
    };

    /// Up to `wanted` bytes that no queued copy reads.
    std::span<std::byte> take(Bytes wanted);

    cudaStream_t stream_;
    std::array<Half, 2> halves_;
    std::size_t current_ = 0;
    Bytes filled_ = 0;
};

}  // namespace tidemark::cuda
