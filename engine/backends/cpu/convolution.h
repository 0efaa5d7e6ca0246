#pragma once

#include "engine/backends/cpu/simd/walk.h"
#include "engine/backends/cpu/stage.h"
#include "engine/ir/window.h"

namespace tidemark::cpu {

Walk forward_walk(const Window& window, const Shape& x);

/// One of a convolution's passes, as walks from a source to a target. The weight's gradient has the
/// forward pass's walk.
struct Pass {
    enum class Kind { forward, input_gradient, weight_gradient };

    Pass(Kind of, const ops::Conv& conv, const Shape& x, Index outputs);

    /// Where a pass that is not the weight's gradient finds its tensors. The last two may be null.
    struct Tensors {
        float* source;
        const float* weight;
        const float* bias;
        const float* addend;
    };
    Tensors tensors(const Operands& operands) const;

    /// Writes the weight as [tap][source channel][target channel], for a convolution without
    /// groups.
    void pack(const Walk& walk, const float* weight, float* packed, Index stride) const;
    /// The other way round, for the weight's gradient.
    void unpack(const float* packed, Index stride, float* weight) const;

    /// A stage without its functions.
    Stage stage(std::string implementation, Index items, Index group) const;

    Kind kind;
    /// The gradient of a strided convolution has one for each remainder of a position by the
    /// stride.
    std::vector<Walk> walks;
    Index sources;
    Index targets;
    Index kernel_size;
    Index batch;
    /// Whether the first input is added to the result.
    bool adds = false;
};

/// Where item number `item` of a range falls among a walk's own, of which a sample has `own`.
constexpr Index rescaled(Index item, Index items, Index own) {
    return item / items * own + item % items * own / items;
}

/// Products of matrices, on patches that are gathered a block at a time. Without groups, and
/// unless a patch is very long.
std::optional<Stage> direct_stage(const Pass& pass);
/// The same in fewer multiplications, where the window allows it and that is worth the transforms.
std::optional<Stage> winograd_stage(const Pass& pass);
/// With a group for each channel of x.
Stage depthwise_stage(const Pass& pass);

}  // namespace tidemark::cpu
