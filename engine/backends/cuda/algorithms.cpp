#include "engine/backends/cuda/algorithms.h"

namespace tidemark::cuda {

namespace {

enum class Numerics {
    exact,
    /// It adds with atomics, in whatever order the threads arrive.
    unordered,
    /// FFT or Winograd, which round far more than a plain sum in float32.
    transformed,
};

struct KnownAlgorithm {
    Pass pass;
    int number;
    std::string_view name;
    Numerics numerics;
};

constexpr auto known_algorithms = std::to_array<KnownAlgorithm>({
    {Pass::forward, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, "implicit_precomp_gemm",
     Numerics::exact},
    {Pass::forward, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, "implicit_gemm", Numerics::exact},
    {Pass::forward, CUDNN_CONVOLUTION_FWD_ALGO_GEMM, "gemm", Numerics::exact},
    {Pass::forward, CUDNN_CONVOLUTION_FWD_ALGO_FFT, "fft", Numerics::transformed},
    {Pass::forward, CUDNN_CONVOLUTION_FWD_ALGO_FFT_TILING, "fft_tiling", Numerics::transformed},
    {Pass::forward, CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD, "winograd", Numerics::transformed},
    {Pass::forward, CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD_NONFUSED, "winograd_nonfused",
     Numerics::transformed},
    {Pass::data, CUDNN_CONVOLUTION_BWD_DATA_ALGO_1, "algo_1", Numerics::exact},
    {Pass::data, CUDNN_CONVOLUTION_BWD_DATA_ALGO_0, "algo_0", Numerics::unordered},
    {Pass::data, CUDNN_CONVOLUTION_BWD_DATA_ALGO_FFT, "fft", Numerics::transformed},
    {Pass::data, CUDNN_CONVOLUTION_BWD_DATA_ALGO_FFT_TILING, "fft_tiling", Numerics::transformed},
    {Pass::data, CUDNN_CONVOLUTION_BWD_DATA_ALGO_WINOGRAD, "winograd", Numerics::transformed},
    {Pass::data, CUDNN_CONVOLUTION_BWD_DATA_ALGO_WINOGRAD_NONFUSED, "winograd_nonfused",
     Numerics::transformed},
    {Pass::filter, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1, "algo_1", Numerics::exact},
    {Pass::filter, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_0, "algo_0", Numerics::unordered},
    {Pass::filter, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_3, "algo_3", Numerics::unordered},
    {Pass::filter, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_FFT, "fft", Numerics::transformed},
    {Pass::filter, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_FFT_TILING, "fft_tiling",
     Numerics::transformed},
    {Pass::filter, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_WINOGRAD_NONFUSED, "winograd_nonfused",
     Numerics::transformed},
});

std::pair<std::string_view, std::string_view> setting_for(Pass pass, const KernelPolicy& policy) {
    switch (pass) {
    case Pass::forward:
        return {"forward_algorithm", policy.forward_algorithm};
    case Pass::data:
        return {"data_algorithm", policy.data_algorithm};
    case Pass::filter:
        break;
    }
    return {"filter_algorithm", policy.filter_algorithm};
}

Algorithm pinned_algorithm(const Queue& on, const DnnConvolution& convolution,
                           const KernelPolicy& policy) {
    const auto [setting, name] = setting_for(convolution.pass(), policy);
    for (const KnownAlgorithm& known : known_algorithms) {
        if (known.pass != convolution.pass() || known.name != name) {
            continue;
        }
        if (policy.deterministic && known.numerics == Numerics::unordered) {
            reject("the {} '{}' is not deterministic", setting, name);
        }
        if (const auto size = convolution.workspace_bytes(on, known.number)) {
            return {known.number, known.name, *size};
        }
    }
    reject(
        "cuDNN cannot do this convolution with the {} '{}'; pin another, or leave it at "
        "'heuristic'",
        setting, name);
}

bool is_allowed(Numerics numerics, const KernelPolicy& policy) {
    return numerics == Numerics::exact ||
           (numerics == Numerics::unordered ? !policy.deterministic : policy.tf32);
}

/// Best first. The ranking's own sizes may be for other arithmetic than ours, so each is asked for.
std::vector<Algorithm> allowed_algorithms(const Queue& on, const DnnConvolution& convolution,
                                          const KernelPolicy& policy) {
    std::vector<Algorithm> allowed;
    for (const int number : convolution.ranked_algorithms(on, policy.deterministic)) {
        for (const KnownAlgorithm& known : known_algorithms) {
            if (known.pass != convolution.pass() || known.number != number ||
                !is_allowed(known.numerics, policy)) {
                continue;
            }
            if (const auto size = convolution.workspace_bytes(on, number)) {
                allowed.push_back({number, known.name, *size});
            }
        }
    }
    return allowed;
}

}  // namespace

std::optional<Algorithm> choose_algorithm(const Queue& on, const DnnConvolution& convolution,
                                          const KernelPolicy& policy) {
    if (!setting_for(convolution.pass(), policy).second.empty()) {
        return pinned_algorithm(on, convolution, policy);
    }
    const std::vector<Algorithm> allowed = allowed_algorithms(on, convolution, policy);
    if (allowed.empty()) {
        return std::nullopt;
    }
    const Bytes modest = 2 * convolution.operand_bytes() + 4 * mebibyte;
    for (const Algorithm& algorithm : allowed) {
        if (policy.workspace == WorkspaceLimit::any ||
            (policy.workspace == WorkspaceLimit::modest && algorithm.workspace_bytes <= modest)) {
            return algorithm;
        }
    }
    return *std::ranges::min_element(allowed, {}, &Algorithm::workspace_bytes);
}

}  // namespace tidemark::cuda
