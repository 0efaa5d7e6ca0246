#include "engine/ir/ops/softmax.h"

#include <algorithm>
#include <numeric>

#include "engine/backends/cpu/kernels.h"
#include "engine/backends/cpu/parallel.h"
#include "engine/backends/cpu/simd/elements.h"

namespace tidemark::cpu {

// Channels-last, each position's channels are a row, which stays in the cache for all three passes.
Kernel choose(const ops::Softmax& /*op*/, const Request& request) {
    return loop_kernel([extent = Extent(request.in[0].shape)](const Operands& operands) {
        const Index size = extent.channels;
        parallel_for(extent.rows(), size, [&](Index row) {
            const float* x = operands.input(0) + row * size;
            float* y = operands.output() + row * size;
            const float highest = *std::max_element(x, x + size);
            std::transform(x, x + size, y, [highest](float value) { return value - highest; });
            activate({ops::Function::exp, size, y, y});
            const auto share = static_cast<float>(1 / std::accumulate(y, y + size, 0.0));
            std::transform(y, y + size, y, [share](float value) { return value * share; });
        });
    });
}

}  // namespace tidemark::cpu
