#include "engine/ir/window.h"

#include "engine/support/error.h"

namespace tidemark {

Shape slide(const Window& window, const Shape& input, std::int64_t channels) {
    Shape output{input.at(0), channels};
    for (const WindowAxis& axis : window) {
        const std::int64_t padded = input.at(output.size()) + axis.pad_before + axis.pad_after;
        if (padded < axis.reach()) {
            reject("the kernel spans {}, but its input {} is only {} across, padding included",
                   axis.reach(), to_string(without_batch(input)), padded);
        }
        output.push_back((padded - axis.reach()) / axis.stride + 1);
    }
    return output;
}

Shape filter_shape(const Window& window, std::int64_t outputs, std::int64_t inputs) {
    Shape shape{outputs, inputs};
    for (const WindowAxis& axis : window) {
        shape.push_back(axis.kernel);
    }
    return shape;
}

}  // namespace tidemark
