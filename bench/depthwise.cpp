// Times the three passes of depthwise convolutions against oneDNN's grouped ones, interleaved.

#include <cstdio>

#include <fmt/core.h>

#include "bench/kernel_timer.h"

using namespace tidemark;
using namespace tidemark::testing;

namespace {

struct Case {
    Shape x;
    std::int64_t kernel = 3;
    std::int64_t multiplier = 1;
    std::int64_t stride = 1;
    std::int64_t dilation = 1;
};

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
            sum = {sum.own + pass.own, sum.library + pass.library};
        }
        fmt::print(" {:.2f} | {:.1f}x |", sum.own, sum.library / sum.own);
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
