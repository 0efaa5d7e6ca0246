#include <optional>

#include <cublas_v2.h>

#include "tests/cuda/fake_cuda/calls.h"
#include "tests/cuda/fake_cuda/memory.h"
#include "tests/cuda/fake_cuda/streams.h"

namespace tidemark::fake_cuda {

namespace {

struct Blas {
    cudaStream_t stream = nullptr;
    cublasMath_t math = CUBLAS_DEFAULT_MATH;
    void* workspace = nullptr;
    std::size_t workspace_size = 0;
    bool has_run = false;
};

/// Column-major, with `rows` and `columns` as they are after the operation.
struct Matrix {
    const float* address;
    int rows;
    int columns;
    int leading;
    cublasOperation_t operation;

    std::span<float> values() const {
        const bool plain = operation == CUBLAS_OP_N;
        require(rows > 0 && columns > 0, "a matrix is empty");
        require(leading >= (plain ? rows : columns), "a leading dimension is too small");
        return device_floats(address, place(rows - 1, columns - 1) + 1);
    }
    std::size_t place(std::size_t row, std::size_t column) const {
        return operation == CUBLAS_OP_N ? column * leading + row : row * leading + column;
    }
};

void multiply(const Blas& blas, const Matrix& a, const Matrix& b, const Matrix& c, float alpha,
              float beta) {
    spoil(device_bytes(blas.workspace, blas.workspace_size));
    const auto factor = [&](float value) -> double {
        return blas.math == CUBLAS_TF32_TENSOR_OP_MATH ? as_tf32(value) : value;
    };
    const auto left = a.values();
    const auto right = b.values();
    const auto product = c.values();
    for (int column = 0; column < c.columns; ++column) {
        for (int row = 0; row < c.rows; ++row) {
            double sum = conditions().has_wrong_products ? 0.01 : 0;
            for (int inner = 0; inner < a.columns; ++inner) {
                sum += factor(left[a.place(row, inner)]) * factor(right[b.place(inner, column)]);
            }
            float& result = product[c.place(row, column)];
            result = static_cast<float>(alpha * sum + (beta == 0 ? 0 : beta * result));
        }
    }
}

}  // namespace

}  // namespace tidemark::fake_cuda

using namespace tidemark::fake_cuda;

// NOLINTBEGIN(readability-*): the names are NVIDIA's
cublasStatus_t cublasCreate(cublasHandle_t* handle) {
    return serve(__func__, CUBLAS_STATUS_NOT_INITIALIZED, [&] {
        forbid_in_own_capture();
        Handles<Blas>::make(handle);
    });
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
    return serve(__func__, CUBLAS_STATUS_NOT_INITIALIZED, [&] {
        wait_for_device();
        Handles<Blas>::end(handle);
    });
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
    return serve(__func__, CUBLAS_STATUS_NOT_INITIALIZED, [&] {
        Blas& blas = Handles<Blas>::at(handle);
        blas.stream = stream;
        blas.workspace = nullptr;  // back to the library's own pool
    });
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t math) {
    return serve(__func__, CUBLAS_STATUS_INVALID_VALUE,
                 [&] { Handles<Blas>::at(handle).math = math; });
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void* workspace, std::size_t size) {
    return serve(__func__, CUBLAS_STATUS_INVALID_VALUE, [&] {
        device_bytes(workspace, size);
        require(is_aligned(workspace, 256), "the workspace is not aligned to 256 bytes");
        require(size >= std::size_t{16} * 1024, "a workspace under 16 KiB may make a routine fail");
        Blas& blas = Handles<Blas>::at(handle);
        blas.workspace = workspace;
        blas.workspace_size = size;
    });
}

cublasStatus_t cublasSgemm(cublasHandle_t handle, cublasOperation_t of_a, cublasOperation_t of_b,
                           int m, int n, int k, const float* alpha, const float* a, int lda,
                           const float* b, int ldb, const float* beta, float* c, int ldc) {
    return serve(__func__, CUBLAS_STATUS_INVALID_VALUE, [&] {
        Blas& blas = Handles<Blas>::at(handle);
        require(!is_device_address(alpha) && !is_device_address(beta),
                "alpha and beta must lie on the host");
        require(blas.workspace != nullptr, "it would take memory from the library's own pool");
        require(blas.has_run || !is_capturing(blas.stream),
                "a handle's first product is in a capture");
        const Matrix left{a, m, k, lda, of_a};
        const Matrix right{b, k, n, ldb, of_b};
        const Matrix product{c, m, n, ldc, CUBLAS_OP_N};
        const auto workspace = device_bytes(blas.workspace, blas.workspace_size);
        for (const Matrix* matrix : {&left, &right, &product}) {
            const auto bytes = std::as_bytes(matrix->values());
            require(!overlap(bytes, workspace), "the workspace overlaps a matrix");
            require(matrix == &product || !overlap(bytes, std::as_bytes(product.values())),
                    "the product overlaps a factor");
        }
        blas.has_run = true;
        launch_in(blas.stream, [=, scale = *alpha, kept = *beta] {
            multiply(blas, left, right, product, scale, kept);
        });
    });
}
// NOLINTEND(readability-*)
