#include "engine/backends/cpu/kernels.h"
#include "engine/backends/cpu/parallel.h"
#include "engine/backends/cpu/primitives.h"
#include "engine/backends/cpu/simd.h"

namespace tidemark::cpu {

namespace {

Layout matrix(const Shape& stored, bool transposed) {
    const Layout layout = channels_first(stored);
    return transposed ? layout.permute_axes({1, 0}) : layout;
}

Kernel library_kernel(const ops::MatMul& op, const Request& request) {
    const Layout a = matrix(request.in[0].shape, op.transpose_a);
    const Layout b = matrix(request.in[1].shape, op.transpose_b);
    const Layout y = channels_first(request.out[0].shape);
    Arguments arguments{
        {DNNL_ARG_SRC, input(0, a)}, {DNNL_ARG_WEIGHTS, input(1, b)}, {DNNL_ARG_DST, output(0, y)}};
    Layout bias;
    if (request.in.size() == 3) {
        bias = channels_first(with_batch(1, request.in[2].shape));
        arguments.emplace_back(DNNL_ARG_BIAS, input(2, bias));
    }
    return primitive_kernel(request.engine, describe<dnnl::matmul>(request.engine, a, b, bias, y),
                            std::move(arguments));
}

Kernel own_kernel(const ops::MatMul& op, const Request& request) {
    constexpr std::int64_t patch_rows = 128;
    constexpr std::int64_t patch_columns = 64;
    const std::int64_t rows = request.out[0].shape[0];
    const std::int64_t columns = request.out[0].shape[1];
    const std::int64_t inner = request.in[0].elements() / rows;
    const MatrixView a = op.transpose_a ? MatrixView{nullptr, 1, rows} : MatrixView{nullptr, inner};
    const MatrixView b =
        op.transpose_b ? MatrixView{nullptr, 1, inner} : MatrixView{nullptr, columns};
    const std::int64_t across = (columns + patch_columns - 1) / patch_columns;
    const std::int64_t patches = across * ((rows + patch_rows - 1) / patch_rows);
    return plain_kernel("simd", [=](const Operands& operands) {
        parallel_for(patches, inner * patch_columns, [&](std::int64_t patch) {
            const std::int64_t row = patch / across * patch_rows;
            const std::int64_t column = patch % across * patch_columns;
            Product product{a,
                            b,
                            operands.output() + row * columns + column,
                            columns,
                            std::min(patch_rows, rows - row),
                            inner,
                            std::min(patch_columns, columns - column)};
            product.a.data = operands.input(0) + row * a.row_stride;
            product.b.data = operands.input(1) + column * b.column_stride;
            for (std::int64_t line = 0; line < product.rows; ++line) {
                if (operands.inputs.size() == 3) {
                    std::copy_n(operands.input(2) + column, product.columns,
                                product.c + line * columns);
                } else {
                    std::fill_n(product.c + line * columns, product.columns, 0.0f);
                }
            }
            accumulate_product(product);
        });
    });
}

}  // namespace

Kernel choose(const ops::MatMul& op, const Request& request) {
    // oneDNN's other matrix kernels take memory from the heap on every call, unseen by the plan.
    Kernel kernel = library_kernel(op, request);
    if (!kernel.implementation.starts_with("brg")) {
        kernel = own_kernel(op, request);
    }
    return kernel;
}

}  // namespace tidemark::cpu
