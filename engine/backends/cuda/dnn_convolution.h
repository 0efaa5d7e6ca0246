#pragma once

#include <optional>

#include "engine/backends/cuda/queue.h"
#include "engine/ir/ops/linear.h"

namespace tidemark::cuda {

enum class Pass { forward, data, filter };

/// The three tensors of a convolution, or their gradients. A pass writes one and reads the others.
struct ConvTensors {
    std::byte* x;
    std::byte* weight;
    std::byte* y;
};

/// One pass of a convolution in cuDNN's terms: channels-last, with equal padding on both sides.
class DnnConvolution {
public:
    DnnConvolution(Pass pass, const ops::Conv& conv, const Shape& x, const Shape& weight,
                   bool tf32);

    /// Nothing if cuDNN has no such algorithm for these shapes.
    std::optional<Bytes> workspace_bytes(const Queue& on, int algorithm) const;
    /// Those that cuDNN offers, with what it expects to be fastest first. It times nothing.
    std::vector<int> ranked_algorithms(const Queue& on, bool deterministic) const;
    /// Writes alpha * result + beta * what is there.
    void run(const Queue& on, int algorithm, ConvTensors at, float alpha, float beta,
             std::span<std::byte> workspace) const;

    Pass pass() const { return pass_; }
    Bytes operand_bytes() const { return operand_bytes_; }

private:
    Pass pass_;
    Bytes operand_bytes_;
    Owned<cudnnTensorDescriptor_t, cudnnDestroyTensorDescriptor> x_;
    Owned<cudnnTensorDescriptor_t, cudnnDestroyTensorDescriptor> y_;
    Owned<cudnnFilterDescriptor_t, cudnnDestroyFilterDescriptor> weight_;
    Owned<cudnnConvolutionDescriptor_t, cudnnDestroyConvolutionDescriptor> conv_;
};

}  // namespace tidemark::cuda
