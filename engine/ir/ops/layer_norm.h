#pragma once

#include <utility>

#include "engine/ir/builder.h"
#include "engine/ir/ops/elementwise.h"
#include "engine/ir/ops/linear.h"
#include "engine/ir/ops/rearrange.h"

namespace tidemark::ops {

/// (x, scale, shift) -> y: the channels at each position standardised, then scaled and shifted.
struct LayerNorm {
    static constexpr std::string_view name = "layer_norm";
    static constexpr OpTraits traits{.cheap_to_recompute = true};
    static constexpr auto flops = flops_per_element<7>;

    float eps = 1e-5f;

    static Types infer(const Types& in) {
        expect(in.size() == 3 && in[1] == in[2], "a scale and a shift of one shape");
        return ChannelScale::infer(in);
    }

    std::vector<ValueId> decompose(Builder& builder, std::span<const ValueId> in) const {
        const Broadcast spread{builder.shape(in[0])};
        ReduceSum sum{spread.shape};
        const float share = 1 / static_cast<float>(std::exchange(sum.shape.at(1), 1));

        const ValueId mean = builder.emit(Rescale{share}, {builder.emit(sum, {in[0]})});
        const ValueId centred = builder.emit(subtract, {in[0], builder.emit(spread, {mean})});
        const ValueId squares = builder.emit(sum, {builder.emit(multiply, {centred, centred})});
        const ValueId variance = builder.emit(Rescale{share, eps}, {squares});
        const ValueId gain = builder.emit(Activate{Function::rsqrt}, {variance});
        const ValueId standard = builder.emit(multiply, {centred, builder.emit(spread, {gain})});
        return builder.emit_all(AddBias{},
                                {builder.emit(ChannelScale{}, {standard, in[1]}), in[2]});
    }

    auto operator<=>(const LayerNorm&) const = default;
};

}  // namespace tidemark::ops
