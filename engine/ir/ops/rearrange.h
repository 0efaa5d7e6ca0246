#pragma once

#include "engine/ir/ops/common.h"

namespace tidemark::ops {

/// (x) -> the same values, in PyTorch's order, under another shape with the same batch.
struct Reshape {
    static constexpr std::string_view name = "reshape";
    Shape shape;

    Types infer(const Types& in) const;
    static void differentiate(Backward& back);
    auto operator<=>(const Reshape&) const = default;
};

}  // namespace tidemark::ops
