#include "engine/backends/reference/taps.h"

#include <utility>

namespace tidemark::reference {

std::vector<Tap> taps_of(const Window& window, const Shape& input) {
    const Shape output = slide(window, input, 1);
    std::vector<Tap> taps{{}};
    for (std::size_t axis = 0; axis < window.size(); ++axis) {
        const WindowAxis& along = window[axis];
        const std::int64_t inputs = input[axis + 2];
        const std::int64_t outputs = output[axis + 2];
        std::vector<Tap> longer;
        for (const Tap& tap : taps) {
            for (std::int64_t out = 0; out < outputs; ++out) {
                for (std::int64_t k = 0; k < along.kernel; ++k) {
                    const std::int64_t in =
                        out * along.stride + k * along.dilation - along.pad_before;
                    if (in >= 0 && in < inputs) {
                        longer.push_back({tap.output * outputs + out, tap.kernel * along.kernel + k,
                                          tap.input * inputs + in});
                    }
                }
            }
        }
        taps = std::move(longer);
    }
    return taps;
}

}  // namespace tidemark::reference
