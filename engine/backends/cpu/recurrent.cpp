#include "engine/backends/cpu/kernels.h"
#include "engine/backends/cpu/parallel.h"
#include "engine/backends/cpu/simd.h"

namespace tidemark::cpu {

namespace {

/// Sequences do not depend on each other, so a thread takes a bundle of them from end to end.
constexpr std::int64_t bundle = 16;

struct Scan {
    Scan(const ops::LstmScan& op, const Shape& state)
        : size(state[1]),
          length(state[op.axis]),
          stride(element_count(
              {state.begin() + static_cast<std::ptrdiff_t>(op.axis) + 1, state.end()})),
          sequences(Extent(state).rows() / length),
          reverse(op.reverse) {}

    /// Which position of the whole batch a sequence is at, after `time` steps.
    std::int64_t row(std::int64_t sequence, std::int64_t time) const {
        return (sequence / stride * length + (reverse ? length - 1 - time : time)) * stride +
               sequence % stride;
    }

    /// Calls `work(begin, end)` for each bundle, on all threads.
    template <class Work>
    void for_each_bundle(const Work& work) const {
        parallel_for((sequences + bundle - 1) / bundle, bundle * length * size * size,
                     [&](std::int64_t number) {
                         work(number * bundle, std::min(sequences, (number + 1) * bundle));
                     });
    }

    std::int64_t size;
    std::int64_t length;
    /// From one position of a sequence to the next, in positions.
    std::int64_t stride;
    std::int64_t sequences;
    bool reverse;
};

/// The scratch is the weight transposed, a zero state, then each sequence's gates and hidden state.
void scan_forward(const Scan& scan, const Operands& operands) {
    const std::int64_t size = scan.size;
    const std::int64_t width = 4 * size;
    auto* weight = operands.scratch_as<float>();
    float* zeros = weight + size * width;
    float* gates = zeros + size;
    float* hidden = gates + scan.sequences * width;
    parallel_for(size, width, [&](std::int64_t k) {
        for (std::int64_t gate = 0; gate < width; ++gate) {
            weight[k * width + gate] = operands.input(1)[gate * size + k];
        }
    });
    std::fill_n(zeros, size, 0.0f);
    scan.for_each_bundle([&](std::int64_t begin, std::int64_t end) {
        for (std::int64_t time = 0; time < scan.length; ++time) {
            for (std::int64_t s = begin; s < end; ++s) {
                std::copy_n(operands.input(0) + scan.row(s, time) * width, width,
                            gates + s * width);
            }
            if (time > 0) {
                accumulate_product({{hidden + begin * size, size},
                                    {weight, width},
                                    gates + begin * width,
                                    width,
                                    end - begin,
                                    size,
                                    width});
            }
            for (std::int64_t s = begin; s < end; ++s) {
                const std::int64_t row = scan.row(s, time);
                step_forward({.size = size,
                              .gates = gates + s * width,
                              .cell_before = time > 0
                                                 ? operands.output(2) + scan.row(s, time - 1) * size
                                                 : zeros,
                              .cell = operands.output(2) + row * size,
                              .hidden = hidden + s * size});
                std::copy_n(hidden + s * size, size, operands.output(0) + row * size);
                std::copy_n(gates + s * width, width, operands.output(1) + row * width);
            }
        }
    });
}

/// The scratch is a zero state, then each sequence's gradients of its gates, hidden state and cell.
void scan_backward(const Scan& scan, const Operands& operands) {
    const std::int64_t size = scan.size;
    const std::int64_t width = 4 * size;
    auto* zeros = operands.scratch_as<float>();
    float* ddrive = zeros + size;
    float* dhidden = ddrive + scan.sequences * width;
    float* dcell = dhidden + scan.sequences * size;
    std::fill_n(zeros, size, 0.0f);
    scan.for_each_bundle([&](std::int64_t begin, std::int64_t end) {
        std::fill(dcell + begin * size, dcell + end * size, 0.0f);
        for (std::int64_t time = scan.length; time-- > 0;) {
            std::fill(dhidden + begin * size, dhidden + end * size, 0.0f);
            if (time + 1 < scan.length) {
                accumulate_product({{ddrive + begin * width, width},
                                    {operands.input(3), size},
                                    dhidden + begin * size,
                                    size,
                                    end - begin,
                                    width,
                                    size});
            }
            for (std::int64_t s = begin; s < end; ++s) {
                const std::int64_t row = scan.row(s, time);
                // No position starts from the last hidden state: it lands on the first, for now.
                step_backward(
                    {.size = size,
                     .gates = operands.input(1) + row * width,
                     .cell_before =
                         time > 0 ? operands.input(2) + scan.row(s, time - 1) * size : zeros,
                     .cell = operands.input(2) + row * size,
                     .dhidden = operands.input(0) + row * size,
                     .dhidden_carried = dhidden + s * size,
                     .dcell = dcell + s * size,
                     .ddrive = ddrive + s * width,
                     .hidden = operands.output(1) + scan.row(s, (time + 1) % scan.length) * size});
                std::copy_n(ddrive + s * width, width, operands.output(0) + row * width);
            }
        }
        for (std::int64_t s = begin; s < end; ++s) {
            std::fill_n(operands.output(1) + scan.row(s, 0) * size, size, 0.0f);
        }
    });
}

}  // namespace

Kernel choose(const ops::LstmScan& op, const Request& request) {
    const Scan scan(op, request.out[0].shape);
    return plain_kernel(
        "simd", [scan](const Operands& operands) { scan_forward(scan, operands); },
        bytes_for<float>(scan.size * (4 * scan.size + 1 + 5 * scan.sequences)));
}

Kernel choose(const ops::LstmScanGrad& op, const Request& request) {
    const Scan scan(op.scan, request.in[0].shape);
    return plain_kernel(
        "simd", [scan](const Operands& operands) { scan_backward(scan, operands); },
        bytes_for<float>(scan.size * (1 + 6 * scan.sequences)));
}

}  // namespace tidemark::cpu
