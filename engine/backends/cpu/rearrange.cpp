#include "engine/backends/cpu/kernels.h"
#include "engine/backends/cpu/pipeline.h"

namespace tidemark::cpu {
namespace {

/// Whether channels-last is also PyTorch's order for this shape.
bool lies_in_order(const Shape& shape) {
    const Extent extent(shape);
    return extent.channels == 1 || extent.positions == 1;
}

}  // namespace

Kernel choose(const ops::Reshape& op, const Request& request) {
    const Shape& from = request.in[0].shape;
    const Shape& to = op.shape;
    Pipeline pipeline(request.engine);
    if (lies_in_order(to)) {
        pipeline.reorder(input(0, channels_last(from)), output(0, channels_first(from)));
    } else {
        Slot in_order = lies_in_order(from)
                            ? input(0, channels_first(from))
                            : pipeline.as(input(0, channels_last(from)), channels_first(from));
        in_order.layout = channels_first(to);
        pipeline.reorder(in_order, output(0, channels_last(to)));
    }
    return std::move(pipeline).finish();
}

}  // namespace tidemark::cpu
