// The rate of each pass of common convolutions, and its speed over oneDNN's, interleaved.

#include <cstdio>

#include <fmt/core.h>

#include "bench/kernel_timer.h"

using namespace tidemark;
using namespace tidemark::testing;

namespace {

struct Layer {
    std::int64_t batch = 0;
    std::int64_t size = 0;
    std::int64_t inputs = 0;
    std::int64_t outputs = 0;
    std::int64_t kernel = 1;
    std::int64_t stride = 1;
};

void print_row(const Layer& layer, int threads) {
    const std::int64_t padding = (layer.kernel - 1) / 2;
    const ops::Conv conv{Window(2, {layer.kernel, layer.stride, 1, padding, padding})};
    const TensorType x{{layer.batch, layer.inputs, layer.size, layer.size}};
    const TensorType weight{filter_shape(conv.window, layer.outputs, layer.inputs)};
    const TensorType y = conv.infer({x, weight}).front();
    const auto flops = static_cast<double>(2 * weight.elements() * y.elements()) /
                       static_cast<double>(layer.outputs);
    fmt::print("| {} | {} | {} | {} |", to_string(x.shape), layer.outputs, layer.kernel,
               layer.stride);
    for (const Times& pass : {time_pass(conv, {x, weight}, threads),
                              time_pass(ops::ConvInputGrad{conv, x.shape}, {y, weight}, threads),
                              time_pass(ops::ConvWeightGrad{conv}, {x, y}, threads)}) {
        fmt::print(" {:.0f} | {:.1f}x |", flops / pass.own / 1e6, pass.library / pass.own);
    }
    fmt::print("\n");
}

}  // namespace

int main() try {
    fmt::print(
        "| input | channels | kernel | stride | forward, GFLOP/s | speed | input's gradient | "
        "speed "
        "| weight's gradient | speed |\n|---|---|---|---|---|---|---|---|---|---|\n");
    for (const Layer& layer : std::vector<Layer>{
             {8, 224, 3, 64, 7, 2},   {8, 56, 64, 64, 3},      {8, 56, 64, 256},
             {8, 56, 256, 64},        {8, 56, 128, 128, 3, 2}, {8, 56, 256, 512, 1, 2},
             {8, 28, 128, 128, 3},    {8, 28, 128, 512},       {8, 28, 512, 128},
             {8, 28, 256, 256, 3, 2}, {8, 14, 256, 256, 3},    {8, 14, 256, 1024},
             {8, 14, 1024, 256},      {8, 14, 512, 512, 3, 2}, {8, 14, 1024, 2048, 1, 2},
             {8, 7, 512, 512, 3},     {8, 7, 512, 2048},       {8, 7, 2048, 512},
             {2, 512, 3, 32, 3},      {2, 512, 32, 32, 3},     {2, 256, 64, 64, 3},
             {2, 128, 256, 128, 3},   {2, 64, 256, 256, 3},    {2, 512, 32, 64, 2, 2},
             {12, 20, 384, 384, 3},   {16, 112, 16, 96},       {16, 56, 144, 24},
             {16, 14, 96, 576}}) {
        print_row(layer, CpuBackend().threads());
    }
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
