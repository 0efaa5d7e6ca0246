#pragma once

#include <string_view>

#include "engine/data/source.h"

namespace tidemark {

/// Noisy images of shapes with their masks, the same every time: "shapes-2d" or "shapes-3d".
Source generate(std::string_view name);

}  // namespace tidemark
