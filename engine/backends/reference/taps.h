#pragma once

#include <cstdint>
#include <vector>

#include "engine/ir/window.h"

namespace tidemark::reference {

/// One meeting of a window's element with an input position. Each field counts over all axes.
struct Tap {
    std::int64_t output = 0;
    std::int64_t kernel = 0;
    std::int64_t input = 0;
};

/// Every tap that falls inside an input of [N, C, ...]. Those of one output are in kernel order.
std::vector<Tap> taps_of(const Window& window, const Shape& input);

}  // namespace tidemark::reference
