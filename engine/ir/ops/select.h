#pragma once

#include "engine/ir/backward.h"
#include "engine/ir/ops/elementwise.h"
#include "engine/ir/ops/rearrange.h"
#include "engine/ir/ops/sequence.h"

namespace tidemark::ops {

/// (x[, positions]) -> x with one place left of its last axis. With positions, that is counted
/// among the real ones.
struct Select {
    static constexpr std::string_view name = "select";
    static constexpr OpTraits traits{};
    static constexpr auto flops = flops_per_element<>;

    /// From the end, if it is negative.
    std::int64_t position = 0;

    static Types infer(const Types& in) {
        TensorType place = in.at(0);
        place.shape.back() = 1;
        return {place};
    }

    void differentiate(Backward& back) const {
        const Shape x = back.input_shape(0);
        if (back.input_count() == 1) {
            back.derive(0, Pad{slice_of(x), x.back()}, {back.gradient()});
        } else {
            back.derive(0, multiply,
                        {back.emit(Broadcast{x}, {back.gradient()}), mask(back, back.input(1), x)});
        }
    }

    std::vector<ValueId> decompose(Builder& builder, std::span<const ValueId> in) const {
        const Shape x = builder.shape(in[0]);
        if (in.size() == 1) {
            return builder.emit_all(slice_of(x), {in[0]});
        }
        return builder.emit_all(ReduceSum{{x[0], x[1], 1}},
                                {builder.emit(multiply, {in[0], mask(builder, in[1], x)})});
    }

    auto operator<=>(const Select&) const = default;

private:
    Slice slice_of(const Shape& x) const {
        return {x.size() - 1, position < 0 ? x.back() + position : position, 1};
    }

    ValueId mask(Builder& builder, ValueId positions, const Shape& x) const {
        const PositionMask one{PositionMask::Kind::one, static_cast<std::int32_t>(position)};
        return builder.emit(Broadcast{x}, {builder.emit(one, {positions})});
    }
};

}  // namespace tidemark::ops
