#pragma once

#include "engine/ir/ops/common.h"

namespace tidemark::ops {

/// (x) -> the same values, in PyTorch's order, under another shape with the same batch.
struct Reshape {
    static constexpr std::string_view name = "reshape";
    static constexpr OpTraits traits{.preserves_range = true};
    static constexpr auto flops = flops_per_element<>;
    Shape shape;

    /// Whether no element moves, for a back end that keeps the channels last.
    bool is_channels_last_view(const Shape& from) const;
    Types infer(const Types& in) const;
    static void differentiate(Backward& back);
    auto operator<=>(const Reshape&) const = default;
};

/// (x) -> `count` of its positions along an axis, from `begin` on and `step` apart.
struct Slice {
    static constexpr std::string_view name = "slice";
    static constexpr OpTraits traits{};
    static constexpr auto flops = flops_per_element<>;
    std::size_t axis = 1;
    std::int64_t begin = 0;
    std::int64_t count = 0;
    std::int64_t step = 1;

    Types infer(const Types& in) const;
    void differentiate(Backward& back) const;
    auto operator<=>(const Slice&) const = default;
};

/// (x) -> zeros, `size` long on the slice's axis, with x where the slice is.
struct Pad {
    static constexpr std::string_view name = "pad";
    static constexpr OpTraits traits{};
    static constexpr auto flops = flops_per_element<>;
    Slice slice;
    std::int64_t size = 0;

    Types infer(const Types& in) const;
    void differentiate(Backward& back) const;
    auto operator<=>(const Pad&) const = default;
};

/// (a, b, ...) -> their channels, one after the other.
struct Concat {
    static constexpr std::string_view name = "concat";
    static constexpr OpTraits traits{};
    static constexpr auto flops = flops_per_element<>;

    static Types infer(const Types& in);
    static void differentiate(Backward& back);
    auto operator<=>(const Concat&) const = default;
};

/// (x) -> x, repeated along its axes of size 1. The batch is not one of them.
struct Broadcast {
    static constexpr std::string_view name = "broadcast";
    static constexpr OpTraits traits{};
    static constexpr auto flops = flops_per_element<>;
    Shape shape;

    Types infer(const Types& in) const;
    static void differentiate(Backward& back);
    auto operator<=>(const Broadcast&) const = default;
};

/// (x) -> its sums along the axes that are 1 in `shape`. The batch is not one of them.
struct ReduceSum {
    static constexpr std::string_view name = "reduce_sum";
    static constexpr OpTraits traits{};
    static constexpr auto flops = flops_per_element<>;

    Shape shape;

    Types infer(const Types& in) const;
    static void differentiate(Backward& back);
    auto operator<=>(const ReduceSum&) const = default;
};

/// (x) -> its maxima along the same axes. It has no gradient.
struct ReduceMax {
    static constexpr std::string_view name = "reduce_max";
    static constexpr OpTraits traits{};
    static constexpr auto flops = flops_per_element<>;

    Shape shape;

    Types infer(const Types& in) const;
    auto operator<=>(const ReduceMax&) const = default;
};

/// (x) -> y: each cube of positions becomes channels, in the order of PyTorch's PixelUnshuffle.
struct SpaceToDepth {
    static constexpr std::string_view name = "space_to_depth";
    static constexpr OpTraits traits{.preserves_range = true};
    static constexpr auto flops = flops_per_element<>;
    std::int64_t factor = 2;

    Types infer(const Types& in) const;
    void differentiate(Backward& back) const;
    auto operator<=>(const SpaceToDepth&) const = default;
};

/// (x) -> y: the inverse of SpaceToDepth.
struct DepthToSpace {
    static constexpr std::string_view name = "depth_to_space";
    static constexpr OpTraits traits{.preserves_range = true};
    static constexpr auto flops = flops_per_element<>;
    std::int64_t factor = 2;

    Types infer(const Types& in) const;
    void differentiate(Backward& back) const;
    auto operator<=>(const DepthToSpace&) const = default;
};

/// (a, b, ...) -> a row with `each` elements of each input, the same ones every time.
struct Subsample {
    static constexpr std::string_view name = "subsample";
    static constexpr OpTraits traits{.batch_reductions = {0}};
    static constexpr auto flops = flops_per_element<>;
    static constexpr std::int64_t each = 256;

    /// Which element a draw takes, in PyTorch's order. The stride is a prime, so that the draws
    /// do not fall in step with any axis.
    static constexpr std::int64_t element(std::int64_t draw, std::int64_t elements) {
        return draw * 2'147'483'647 % elements;
    }

    static Types infer(const Types& in);
    auto operator<=>(const Subsample&) const = default;
};

}  // namespace tidemark::ops
