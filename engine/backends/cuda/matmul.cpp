#include "engine/backends/cuda/matmul.h"

#include "engine/backends/cuda/choose.h"
#include "engine/backends/cuda/kernels/elementwise.h"

namespace tidemark::cuda {

Product::Product(ops::MatMul op, Index rows, Index inner, Index columns, const KernelPolicy& policy)
    : op_(op), rows_(rows), inner_(inner), columns_(columns), tf32_(policy.tf32) {
    // cuBLAS uses more to split long sums, with a copy of the result for each part.
    const Bytes for_parts = 4 * bytes_for<float>(std::int64_t{rows} * columns);
    if (policy.workspace == WorkspaceLimit::any) {
        workspace_bytes_ = 32 * mebibyte;
    } else if (policy.workspace == WorkspaceLimit::modest) {
        workspace_bytes_ = std::clamp(for_parts, workspace_bytes_, mebibyte);
    }
}

void Product::run(const Queue& on, const std::byte* a, const std::byte* b, std::byte* y,
                  std::byte* scratch, bool adds) const {
    check(cublasSetWorkspace(on.blas(), workspace_in(scratch), workspace_bytes_),
          "cublasSetWorkspace");
    check(cublasSetMathMode(on.blas(), tf32_ ? CUBLAS_TF32_TENSOR_OP_MATH : CUBLAS_DEFAULT_MATH),
          "cublasSetMathMode");
    const float one = 1;
    const float kept = adds ? 1 : 0;
    // cuBLAS counts by columns, so it sees every matrix transposed, and is asked for b a.
    check(cublasSgemm(on.blas(), op_.transpose_b ? CUBLAS_OP_T : CUBLAS_OP_N,
                      op_.transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N, columns_, rows_, inner_, &one,
                      reinterpret_cast<const float*>(b), op_.transpose_b ? inner_ : columns_,
                      reinterpret_cast<const float*>(a), op_.transpose_a ? rows_ : inner_, &kept,
                      reinterpret_cast<float*>(y), columns_),
          "cublasSgemm");
}

Kernel choose(const ops::MatMul& op, const Request& request) {
    const Index rows = narrow(Extent(request.out[0].shape).rows());
    const Index columns = narrow(request.out[0].shape[1]);
    const Product product(op, rows, narrow(request.in[0].elements() / rows), columns,
                          request.policy);
    const auto body = [=](const Queue& on, const Operands& at) {
        product.run(on, at.inputs[0], at.inputs[1], at.outputs[0], at.scratch);
        if (at.inputs.size() == 3) {
            on.each(std::int64_t{rows} * columns,
                    AddBias{at.outputs[0], at.inputs[2], at.outputs[0], columns, 1});
        }
    };
    return request.kernel(body, product.scratch_bytes(), product.implementation());
}

}  // namespace tidemark::cuda
