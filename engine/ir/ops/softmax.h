#pragma once

#include "engine/ir/backward.h"
#include "engine/ir/ops/elementwise.h"
#include "engine/ir/ops/rearrange.h"

namespace tidemark::ops {

/// (x) -> y: probabilities over the channels, at each position.
struct Softmax {
    static constexpr std::string_view name = "softmax";
    static constexpr OpTraits traits{.in_place = {0}, .gives_probabilities = true};
    static constexpr auto flops = flops_per_element<5>;

    static Types infer(const Types& in) { return {in.at(0)}; }

    // The decomposition's gradient would need x and the exponentials. This needs only y.
    static void differentiate(Backward& back) {
        const ValueId y = back.output(0);
        const ValueId dy = back.gradient();
        const ValueId mean = across_channels<ReduceSum>(back, back.emit(multiply, {dy, y}));
        back.derive(0, multiply, {back.emit(subtract, {dy, mean}), y});
    }

    static std::vector<ValueId> decompose(Builder& builder, std::span<const ValueId> in) {
        const ValueId highest = across_channels<ReduceMax>(builder, in[0]);
        const ValueId weights =
            builder.emit(Activate{Function::exp}, {builder.emit(subtract, {in[0], highest})});
        return builder.emit_all(divide, {weights, across_channels<ReduceSum>(builder, weights)});
    }

    auto operator<=>(const Softmax&) const = default;

private:
    /// A reduction over the channels, repeated in each of them.
    template <class Reduction>
    static ValueId across_channels(Builder& builder, ValueId x) {
        Shape reduced = builder.shape(x);
        reduced.at(1) = 1;
        return builder.emit(Broadcast{builder.shape(x)}, {builder.emit(Reduction{reduced}, {x})});
    }
};

}  // namespace tidemark::ops
