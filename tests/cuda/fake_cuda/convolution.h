#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include <cudnn.h>

namespace tidemark::fake_cuda {

enum class Direction { forward, data, filter };

/// What real cuDNN says that four descriptors hold. It is a fault unless they fit together, and are
/// float32 and packed channels-last.
struct Convolution {
    /// [N or K, C, D, H, W], with a depth of 1 in two dimensions.
    using Sizes = std::array<int, 5>;

    Convolution(Direction of, cudnnTensorDescriptor_t input, cudnnFilterDescriptor_t filter,
                cudnnConvolutionDescriptor_t convolution, cudnnTensorDescriptor_t output);

    /// Here and below, the three tensors are x, w and y.
    std::array<std::size_t, 3> elements() const;
    /// The sums for the one that the direction writes.
    std::vector<double> compute(const std::array<std::span<float>, 3>& tensors) const;
    /// Which of the three it writes.
    std::size_t written() const;

    Direction direction;
    int rank = 0;
    Sizes x{};
    Sizes w{};
    Sizes y{};
    std::array<int, 3> pad{0, 0, 0};
    std::array<int, 3> stride{1, 1, 1};
    std::array<int, 3> dilation{1, 1, 1};
    int groups = 1;
    cudnnConvolutionMode_t mode{};
    cudnnMathType_t math{};
};

}  // namespace tidemark::fake_cuda
