#include "engine/backends/cpu/cpu_backend.h"

#include <cstring>

#include <omp.h>
#ifdef __x86_64__
#include <pmmintrin.h>
#endif

#include "engine/backends/cpu/kernels.h"
#include "engine/backends/cpu/parallel.h"
#include "engine/backends/cpu/pipeline.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

namespace tidemark {
namespace {

/// Decaying optimizer state reaches the denormal range, where arithmetic is many times slower.
void flush_denormals() {
#ifdef __x86_64__
    _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
    _MM_SET_DENORMALS_ZERO_MODE(_MM_DENORMALS_ZERO_ON);
#endif
}

/// Copies `count` matrices of four-byte elements, each from [rows, columns] to [columns, rows].
void transpose(const std::byte* from, std::byte* to, std::int64_t count, std::int64_t rows,
               std::int64_t columns) {
    constexpr std::int64_t width = 4;
    const std::int64_t size = rows * columns;
    if (rows == 1 || columns == 1) {
        std::memcpy(to, from, count * size * width);
        return;
    }
    cpu::parallel_for(count, size, [&](std::int64_t matrix) {
        for (std::int64_t row = 0; row < rows; ++row) {
            for (std::int64_t column = 0; column < columns; ++column) {
                std::memcpy(to + (matrix * size + column * rows + row) * width,
                            from + (matrix * size + row * columns + column) * width, width);
            }
        }
    });
}

/// Classes have no channel axis, so they lie as they are.
Extent layout_of(const TensorType& type) {
    return Extent(type.dtype == DType::f32 ? type.shape : Shape{type.elements()});
}

}  // namespace

CpuBackend::CpuBackend(int threads)
    : threads_(threads > 0 ? threads : omp_get_max_threads()),
      engine_(std::make_shared<cpu::Engine>()) {}

std::string CpuBackend::description() const {
    return "CPU, " + counted(threads_, "thread");
}

void CpuBackend::adopt_thread() const {
    omp_set_dynamic(0);
    omp_set_num_threads(threads_);
#pragma omp parallel
    flush_denormals();
}

Kernel CpuBackend::choose_kernel(const Op& op, const Types& inputs) const {
    const cpu::Request request{*engine_, inputs, infer_outputs(op, inputs)};
    try {
        return std::visit([&](const auto& kind) { return cpu::choose(kind, request); }, op);
    } catch (const dnnl::error& error) {
        const auto describe = [](const TensorType& type) { return to_string(type.shape); };
        reject("oneDNN cannot do {} on {}: {}", name_of(op), joined(inputs, ", ", describe),
               error.what());
    }
}

void CpuBackend::upload(const Tensor& from, std::byte* to) const {
    const Extent extent = layout_of(from.type());
    transpose(from.bytes().data(), to, extent.batch, extent.channels, extent.positions);
}

void CpuBackend::download(const std::byte* from, Tensor& to) const {
    const Extent extent = layout_of(to.type());
    transpose(from, to.bytes().data(), extent.batch, extent.positions, extent.channels);
}

}  // namespace tidemark
