#include "tests/cuda/fake_cuda/convolution.h"

#include <algorithm>
#include <numeric>

#include "tests/cuda/fake_cuda/calls.h"
#include "tests/cuda/fake_cuda/memory.h"

namespace tidemark::fake_cuda {

namespace {

using Sizes = Convolution::Sizes;

void ask_cudnn(cudnnStatus_t status) {
    require(status == CUDNN_STATUS_SUCCESS, "cuDNN rejects the descriptors");
}

Sizes with_depth(Sizes sizes, int rank) {
    return rank == 3 ? sizes : Sizes{sizes[0], sizes[1], 1, sizes[2], sizes[3]};
}

Sizes read_tensor(cudnnTensorDescriptor_t tensor, int rank) {
    Sizes sizes{};
    Sizes strides{};
    cudnnDataType_t type{};
    int axes = 0;
    ask_cudnn(cudnnGetTensorNdDescriptor(tensor, 5, &type, &axes, sizes.data(), strides.data()));
    require(type == CUDNN_DATA_FLOAT && axes == rank + 2, "a tensor has another type or rank");
    std::int64_t packed = 1;
    for (const int axis : {1, 4, 3, 2, 0}) {
        if (axis < axes) {
            require(strides.at(axis) == packed,
                    "with a channels-last filter, tensors must be packed channels-last");
            packed *= sizes.at(axis);
        }
    }
    return with_depth(sizes, rank);
}

std::size_t count_of(const Sizes& sizes) {
    return std::accumulate(sizes.begin(), sizes.end(), std::size_t{1}, std::multiplies<>{});
}

int positions_of(const Sizes& sizes) {
    return sizes[2] * sizes[3] * sizes[4];
}

/// The input position under a place of the filter at an output position, or -1 in the padding.
int input_position(const Convolution& c, int output, int place) {
    int position = 0;
    int step = 1;
    for (int axis = 2; axis >= 0; --axis) {
        const int size = c.w.at(axis + 2);
        const int tap = c.mode == CUDNN_CROSS_CORRELATION ? place % size : size - 1 - place % size;
        const int at = output % c.y.at(axis + 2) * c.stride.at(axis) - c.pad.at(axis) +
                       tap * c.dilation.at(axis);
        if (at < 0 || at >= c.x.at(axis + 2)) {
            return -1;
        }
        position += at * step;
        step *= c.x.at(axis + 2);
        output /= c.y.at(axis + 2);
        place /= size;
    }
    return position;
}

}  // namespace

Convolution::Convolution(Direction of, cudnnTensorDescriptor_t input,
                         cudnnFilterDescriptor_t filter, cudnnConvolutionDescriptor_t convolution,
                         cudnnTensorDescriptor_t output)
    : direction(of) {
    cudnnDataType_t type{};
    ask_cudnn(cudnnGetConvolutionNdDescriptor(convolution, 3, &rank, pad.data(), stride.data(),
                                              dilation.data(), &mode, &type));
    require(type == CUDNN_DATA_FLOAT && (rank == 2 || rank == 3),
            "a convolution is in float32, and has two or three dimensions");
    if (rank == 2) {
        pad = {0, pad[0], pad[1]};
        stride = {1, stride[0], stride[1]};
        dilation = {1, dilation[0], dilation[1]};
    }
    ask_cudnn(cudnnGetConvolutionGroupCount(convolution, &groups));
    ask_cudnn(cudnnGetConvolutionMathType(convolution, &math));
    cudnnTensorFormat_t format{};
    int axes = 0;
    ask_cudnn(cudnnGetFilterNdDescriptor(filter, 5, &type, &format, &axes, w.data()));
    require(type == CUDNN_DATA_FLOAT && format == CUDNN_TENSOR_NHWC && axes == rank + 2,
            "the filter has another type, layout or rank");
    w = with_depth(w, rank);
    x = read_tensor(input, rank);
    y = read_tensor(output, rank);
    require(x[1] == w[1] * groups && w[0] % groups == 0, "the channels do not fit the groups");
    Sizes expected{};
    ask_cudnn(
        cudnnGetConvolutionNdForwardOutputDim(convolution, input, filter, axes, expected.data()));
    require(y == with_depth(expected, rank), "the output is not the size that cuDNN computes");
}

std::array<std::size_t, 3> Convolution::elements() const {
    return {count_of(x), count_of(w), count_of(y)};
}

std::size_t Convolution::written() const {
    constexpr std::array<std::size_t, 3> by_direction{2, 0, 1};
    return by_direction.at(static_cast<std::size_t>(direction));
}

std::vector<double> Convolution::compute(const std::array<std::span<float>, 3>& tensors) const {
    const std::size_t result = written();
    std::vector<double> sums(tensors.at(result).size());
    const auto add_product = [&](const std::array<int, 3>& places) {
        double product = 1;
        for (const std::size_t factor : {(result + 1) % 3, (result + 2) % 3}) {
            const float value = tensors[factor][places[factor]];
            product *= math == CUDNN_FMA_MATH ? value : as_tf32(value);
        }
        sums[places[result]] += product;
    };
    for (int row = 0; row < y[0] * positions_of(y); ++row) {
        for (int place = 0; place < positions_of(w); ++place) {
            const int position = input_position(*this, row % positions_of(y), place);
            const int source = (row / positions_of(y) * positions_of(x) + position) * x[1];
            for (int k = 0; k < w[0] && position >= 0; ++k) {
                const int group = k / (w[0] / groups);
                for (int c = 0; c < w[1]; ++c) {
                    add_product({source + group * w[1] + c,
                                 (k * positions_of(w) + place) * w[1] + c, row * y[1] + k});
                }
            }
        }
    }
    return sums;
}

}  // namespace tidemark::fake_cuda
