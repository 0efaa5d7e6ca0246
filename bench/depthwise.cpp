// Times the three passes of depthwise convolutions against oneDNN's grouped ones, interleaved.

#include <algorithm>
#include <chrono>
#include <cstdio>

#include <fmt/core.h>

#include "engine/backends/cpu/cpu_backend.h"
#include "engine/backends/cpu/kernels.h"
#include "engine/backends/cpu/pipeline.h"

using namespace tidemark;

namespace {

struct Case {
    Shape x;
    std::int64_t kernel = 3;
    std::int64_t multiplier = 1;
    std::int64_t stride = 1;
    std::int64_t dilation = 1;
};

/// A kernel with its operands.
class Timed {
public:
    Timed(const Backend& backend, const Kernel& kernel, const cpu::Request& request)
        : launch_(kernel.build()) {
        for (const TensorType& type : {request.in[0], request.in[1], request.out[0]}) {
            Tensor values(type);
            std::ranges::fill(values.floats(), 0.5f);
            addresses_.push_back(memory_.emplace_back(backend.allocate(type.bytes())).get());
            backend.upload(values, addresses_.back());
        }
        memory_.push_back(backend.allocate(kernel.scratch_bytes));
    }

    /// Of one call, over a few hundredths of a second.
    double milliseconds() const {
        using Clock = std::chrono::steady_clock;
        const std::span all(addresses_);
        const Clock::time_point start = Clock::now();
        int calls = 0;
        for (; Clock::now() - start < std::chrono::milliseconds(20); ++calls) {
            launch_({all.first(2), all.last(1), memory_.back().get()});
        }
        return std::chrono::duration<double, std::milli>(Clock::now() - start).count() /
               std::max(calls, 1);
    }

private:
    Launch launch_;
    std::vector<DeviceMemory> memory_;
    std::vector<std::byte*> addresses_;
};

struct Times {
    double own = 0;
    double grouped = 0;
};

/// The round whose ratio is the median.
template <class Pass>
Times time_pass(const Pass& op, const Types& inputs, int threads) {
    const CpuBackend backend(threads);
    backend.adopt_thread();
    const cpu::Engine engine;
    const cpu::Request request{engine, threads, inputs, op.infer(inputs)};
    const Timed own(backend, backend.choose_kernel(op, inputs), request);
    const Timed grouped(backend, cpu::choose(op, request), request);
    std::array<Times, 5> rounds;
    std::ranges::generate(rounds,
                          [&] { return Times{own.milliseconds(), grouped.milliseconds()}; });
    std::ranges::sort(rounds, {}, [](const Times& times) { return times.grouped / times.own; });
    return rounds[rounds.size() / 2];
}

void print_row(const Case& shape) {
    const std::int64_t padding = shape.dilation * (shape.kernel / 2);
    const ops::Conv conv{
        Window(shape.x.size() - 2, {shape.kernel, shape.stride, shape.dilation, padding, padding}),
        shape.x[1]};
    const TensorType x{shape.x};
    const TensorType weight{filter_shape(conv.window, shape.x[1] * shape.multiplier, 1)};
    const TensorType y = conv.infer({x, weight}).front();
    fmt::print("| {} | {} | {} | {} | {} |", to_string(shape.x), shape.kernel, shape.multiplier,
               shape.stride, shape.dilation);
    for (const int threads : {1, 2}) {
        Times sum;
        for (const Times& pass :
             {time_pass(conv, {x, weight}, threads),
              time_pass(ops::ConvInputGrad{conv, shape.x}, {y, weight}, threads),
              time_pass(ops::ConvWeightGrad{conv}, {x, y}, threads)}) {
            sum = {sum.own + pass.own, sum.grouped + pass.grouped};
        }
        fmt::print(" {:.2f} | {:.1f}x |", sum.own, sum.grouped / sum.own);
    }
    fmt::print("\n");
}

}  // namespace

int main() try {
    fmt::print(
        "| input | kernel | multiplier | stride | dilation | 1 thread, ms | speed | 2 threads, ms "
        "| speed |\n"
        "|---|---|---|---|---|---|---|---|---|\n");
    for (const Case& shape :
         {Case{{2, 4, 28, 28}, 3, 30}, Case{{32, 96, 16, 16}, 3, 2}, Case{{32, 96, 16, 16}, 3},
          Case{{32, 96, 16, 16}, 3, 1, 2}, Case{{32, 96, 16, 16}, 3, 1, 1, 2},
          Case{{32, 96, 16, 16}, 5}, Case{{32, 96, 16, 16}, 7}, Case{{32, 64, 500}, 9},
          Case{{2, 32, 16, 16, 16}, 3}}) {
        print_row(shape);
    }
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
