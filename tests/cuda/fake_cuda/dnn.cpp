#include <algorithm>
#include <cmath>
#include <random>

#include "tests/cuda/fake_cuda/calls.h"
#include "tests/cuda/fake_cuda/convolution.h"
#include "tests/cuda/fake_cuda/memory.h"
#include "tests/cuda/fake_cuda/streams.h"

namespace tidemark::fake_cuda {

namespace {

struct Dnn {
    cudaStream_t stream = nullptr;
    bool has_run = false;
};

struct Offer {
    int algorithm = 0;
    std::size_t workspace = 0;
    bool is_deterministic = true;
};

/// The algorithms for channels-last filters in float32: two a pass in two dimensions, and one in
/// three. Their order and their workspaces are made up, as the documentation promises neither.
std::vector<Offer> offers_for(const Convolution& c) {
    const auto [x, w, y] = c.elements();
    const std::size_t large = conditions().workspace_factor * (x + w + y) * sizeof(float) + 20;
    std::vector<Offer> offers;
    switch (c.direction) {
    case Direction::forward:
        offers = {{CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, large},
                  {CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, 0}};
        break;
    case Direction::data:
        offers = {{CUDNN_CONVOLUTION_BWD_DATA_ALGO_1, large},
                  {CUDNN_CONVOLUTION_BWD_DATA_ALGO_0, 0, false}};
        break;
    case Direction::filter:
        offers = {{CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1, large},
                  {CUDNN_CONVOLUTION_BWD_FILTER_ALGO_0, 0, false}};
        break;
    }
    if (conditions().declines_convolutions) {
        offers.clear();
    } else if (c.rank == 3) {
        offers.pop_back();
    } else if (c.direction == Direction::filter) {
        std::ranges::reverse(offers);
    } else if (c.direction == Direction::forward && conditions().offers_winograd) {
        offers.insert(offers.begin(), {CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD_NONFUSED, large});
    }
    return offers;
}

/// What is not supported is listed too, with that status. Here it comes first.
template <class Performance>
int rank(cudnnHandle_t handle, const Convolution& c, std::span<Performance> results) {
    Handles<Dnn>::at(handle);
    using Algorithm = decltype(Performance::algo);
    const std::vector<Offer> offers = offers_for(c);
    std::vector<Performance> all;
    for (int algorithm = 0; algorithm < CUDNN_CONVOLUTION_BWD_DATA_ALGO_COUNT; ++algorithm) {
        if (std::ranges::count(offers, algorithm, &Offer::algorithm) == 0) {
            all.push_back({static_cast<Algorithm>(algorithm), CUDNN_STATUS_NOT_SUPPORTED});
        }
    }
    for (const Offer& offer : offers) {
        all.push_back(
            {static_cast<Algorithm>(offer.algorithm), CUDNN_STATUS_SUCCESS, -1, offer.workspace,
             offer.is_deterministic ? CUDNN_DETERMINISTIC : CUDNN_NON_DETERMINISTIC, c.math});
    }
    all.resize(std::min(all.size(), results.size()));
    std::ranges::copy(all, results.begin());
    return static_cast<int>(all.size());
}

cudnnStatus_t size_workspace(cudnnHandle_t handle, const Convolution& c, int algorithm,
                             std::size_t& size) {
    Handles<Dnn>::at(handle);
    for (const Offer& offer : offers_for(c)) {
        if (offer.algorithm == algorithm) {
            size = offer.workspace;
            return CUDNN_STATUS_SUCCESS;
        }
    }
    return CUDNN_STATUS_NOT_SUPPORTED;
}

using Addresses = std::array<const void*, 3>;

std::array<std::span<float>, 3> tensors_at(const Convolution& c, const Addresses& at) {
    const auto [x, w, y] = c.elements();
    return {device_floats(at[0], x), device_floats(at[1], w), device_floats(at[2], y)};
}

void store_accumulated(const std::vector<double>& sums, std::span<float> to, float alpha,
                       float beta, bool is_deterministic) {
    static std::minstd_rand order;
    for (std::size_t place = 0; place < to.size(); ++place) {
        to[place] = static_cast<float>(alpha * sums[place] + (beta == 0 ? 0 : beta * to[place]));
        if (!is_deterministic && order() % 2 == 0) {
            to[place] *= 1 + 0x1p-23f;  // as another order of summing would round
        }
    }
}

void convolve(cudnnHandle_t handle, const Convolution& c, int algorithm, const Addresses& at,
              const void* alpha, const void* beta, void* workspace, std::size_t workspace_size) {
    Dnn& dnn = Handles<Dnn>::at(handle);
    const std::vector<Offer> offers = offers_for(c);
    const auto offer = std::ranges::find(offers, algorithm, &Offer::algorithm);
    require(offer != offers.end(), "the algorithm is not supported for these descriptors");
    require(workspace_size >= offer->workspace,
            "the workspace is smaller than the algorithm needs");
    require(!is_device_address(alpha) && !is_device_address(beta),
            "alpha and beta must lie on the host");
    require(dnn.has_run || !is_capturing(dnn.stream),
            "a handle's first convolution is in a capture");
    const auto room = [=] {
        return workspace_size == 0 ? std::span<std::byte>()
                                   : device_bytes(workspace, workspace_size);
    };
    require(is_aligned(workspace, 16), "the workspace is not aligned to 16 bytes");
    const auto tensors = tensors_at(c, at);
    for (std::size_t index = 0; index < tensors.size(); ++index) {
        const auto bytes = std::as_bytes(tensors.at(index));
        require(is_aligned(at.at(index), 16), "a tensor is not aligned to 16 bytes");
        require(!overlap(bytes, room()), "the workspace overlaps a tensor");
        require(index == c.written() || !overlap(bytes, std::as_bytes(tensors.at(c.written()))),
                "the result overlaps an input");
    }
    dnn.has_run = true;
    launch_in(dnn.stream, [=, scale = *static_cast<const float*>(alpha),
                           kept = *static_cast<const float*>(beta),
                           is_deterministic = offer->is_deterministic] {
        spoil(room());
        const auto live = tensors_at(c, at);
        store_accumulated(c.compute(live), live.at(c.written()), scale, kept, is_deterministic);
    });
}

}  // namespace

}  // namespace tidemark::fake_cuda

using namespace tidemark::fake_cuda;

// NOLINTBEGIN(readability-*): the names are NVIDIA's
cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
    return serve(__func__, CUDNN_STATUS_NOT_INITIALIZED, [&] {
        forbid_in_own_capture();
        Handles<Dnn>::make(handle);
    });
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
    return serve(__func__, CUDNN_STATUS_BAD_PARAM, [&] {
        wait_for_device();
        Handles<Dnn>::end(handle);
    });
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
    return serve(__func__, CUDNN_STATUS_BAD_PARAM,
                 [&] { Handles<Dnn>::at(handle).stream = stream; });
}

cudnnStatus_t cudnnGetConvolutionForwardAlgorithm_v7(
    cudnnHandle_t handle, cudnnTensorDescriptor_t x, cudnnFilterDescriptor_t w,
    cudnnConvolutionDescriptor_t conv, cudnnTensorDescriptor_t y, int wanted, int* given,
    cudnnConvolutionFwdAlgoPerf_t* results) {
    return serve(__func__, CUDNN_STATUS_BAD_PARAM, [&] {
        *given = rank(handle, {Direction::forward, x, w, conv, y}, std::span(results, wanted));
    });
}

cudnnStatus_t cudnnGetConvolutionForwardWorkspaceSize(
    cudnnHandle_t handle, cudnnTensorDescriptor_t x, cudnnFilterDescriptor_t w,
    cudnnConvolutionDescriptor_t conv, cudnnTensorDescriptor_t y,
    cudnnConvolutionFwdAlgo_t algorithm, std::size_t* size) {
    return serve(__func__, CUDNN_STATUS_BAD_PARAM, [&] {
        return size_workspace(handle, {Direction::forward, x, w, conv, y}, algorithm, *size);
    });
}

cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t handle, const void* alpha,
                                      cudnnTensorDescriptor_t x, const void* xs,
                                      cudnnFilterDescriptor_t w, const void* ws,
                                      cudnnConvolutionDescriptor_t conv,
                                      cudnnConvolutionFwdAlgo_t algorithm, void* workspace,
                                      std::size_t size, const void* beta, cudnnTensorDescriptor_t y,
                                      void* ys) {
    return serve(__func__, CUDNN_STATUS_BAD_PARAM, [&] {
        convolve(handle, {Direction::forward, x, w, conv, y}, algorithm, {xs, ws, ys}, alpha, beta,
                 workspace, size);
    });
}

cudnnStatus_t cudnnGetConvolutionBackwardDataAlgorithm_v7(
    cudnnHandle_t handle, cudnnFilterDescriptor_t w, cudnnTensorDescriptor_t y,
    cudnnConvolutionDescriptor_t conv, cudnnTensorDescriptor_t x, int wanted, int* given,
    cudnnConvolutionBwdDataAlgoPerf_t* results) {
    return serve(__func__, CUDNN_STATUS_BAD_PARAM, [&] {
        *given = rank(handle, {Direction::data, x, w, conv, y}, std::span(results, wanted));
    });
}

cudnnStatus_t cudnnGetConvolutionBackwardDataWorkspaceSize(
    cudnnHandle_t handle, cudnnFilterDescriptor_t w, cudnnTensorDescriptor_t y,
    cudnnConvolutionDescriptor_t conv, cudnnTensorDescriptor_t x,
    cudnnConvolutionBwdDataAlgo_t algorithm, std::size_t* size) {
    return serve(__func__, CUDNN_STATUS_BAD_PARAM, [&] {
        return size_workspace(handle, {Direction::data, x, w, conv, y}, algorithm, *size);
    });
}

cudnnStatus_t cudnnConvolutionBackwardData(cudnnHandle_t handle, const void* alpha,
                                           cudnnFilterDescriptor_t w, const void* ws,
                                           cudnnTensorDescriptor_t y, const void* ys,
                                           cudnnConvolutionDescriptor_t conv,
                                           cudnnConvolutionBwdDataAlgo_t algorithm, void* workspace,
                                           std::size_t size, const void* beta,
                                           cudnnTensorDescriptor_t x, void* xs) {
    return serve(__func__, CUDNN_STATUS_BAD_PARAM, [&] {
        convolve(handle, {Direction::data, x, w, conv, y}, algorithm, {xs, ws, ys}, alpha, beta,
                 workspace, size);
    });
}

cudnnStatus_t cudnnGetConvolutionBackwardFilterAlgorithm_v7(
    cudnnHandle_t handle, cudnnTensorDescriptor_t x, cudnnTensorDescriptor_t y,
    cudnnConvolutionDescriptor_t conv, cudnnFilterDescriptor_t w, int wanted, int* given,
    cudnnConvolutionBwdFilterAlgoPerf_t* results) {
    return serve(__func__, CUDNN_STATUS_BAD_PARAM, [&] {
        *given = rank(handle, {Direction::filter, x, w, conv, y}, std::span(results, wanted));
    });
}

cudnnStatus_t cudnnGetConvolutionBackwardFilterWorkspaceSize(
    cudnnHandle_t handle, cudnnTensorDescriptor_t x, cudnnTensorDescriptor_t y,
    cudnnConvolutionDescriptor_t conv, cudnnFilterDescriptor_t w,
    cudnnConvolutionBwdFilterAlgo_t algorithm, std::size_t* size) {
    return serve(__func__, CUDNN_STATUS_BAD_PARAM, [&] {
        return size_workspace(handle, {Direction::filter, x, w, conv, y}, algorithm, *size);
    });
}

cudnnStatus_t cudnnConvolutionBackwardFilter(cudnnHandle_t handle, const void* alpha,
                                             cudnnTensorDescriptor_t x, const void* xs,
                                             cudnnTensorDescriptor_t y, const void* ys,
                                             cudnnConvolutionDescriptor_t conv,
                                             cudnnConvolutionBwdFilterAlgo_t algorithm,
                                             void* workspace, std::size_t size, const void* beta,
                                             cudnnFilterDescriptor_t w, void* ws) {
    return serve(__func__, CUDNN_STATUS_BAD_PARAM, [&] {
        convolve(handle, {Direction::filter, x, w, conv, y}, algorithm, {xs, ws, ys}, alpha, beta,
                 workspace, size);
    });
}
// NOLINTEND(readability-*)
