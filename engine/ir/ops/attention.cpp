#include "engine/ir/ops/attention.h"

#include "engine/ir/backward.h"
#include "engine/ir/ops/sequence.h"

namespace tidemark::ops {

Types Attention::infer(const Types& in) const {
    expect(in.size() == (dropout.rate > 0 ? 6 : 5), "q, k, v, two positions and any dropout's key");
    const Extent q(in[0].shape);
    const Extent k(in[1].shape);
    expect(in[1] == in[2] && q.batch == k.batch, "keys and values of one shape");
    expect(q.channels % heads == 0 && k.channels % (q.channels / heads) == 0 &&
               q.channels % k.channels == 0,
           "whole heads, and as many query heads for each key head");
    expect(in[3] == positions_for(in[0].shape) && in[4] == positions_for(in[1].shape),
           "a position for each place");
    return {in[0], {{q.batch, heads, q.positions}}};
}

double Attention::flops(const Types& in, const Types& /*out*/) const {
    return (causal ? 2 : 4) * static_cast<double>(in[0].elements()) *
           static_cast<double>(Extent(in[1].shape).positions);
}

void Attention::differentiate(Backward& back) const {
    std::vector operands{back.gradient(), back.output(0), back.output(1)};
    for (std::size_t index = 0; index < back.input_count(); ++index) {
        operands.push_back(back.input(index));
    }
    back.derive(0, AttentionGrad{*this}, operands);
}

Types AttentionGrad::infer(const Types& in) const {
    expect(in.size() > own && in[0] == in[1] &&
               attention.infer({in.begin() + own, in.end()}) == Types{in[1], in[2]},
           "operands shaped as the outputs");
    return {in[own], in[own + 1], in[own + 2]};
}

double AttentionGrad::flops(const Types& in, const Types& out) const {
    return 2.5 * attention.flops({in.begin() + own, in.end()}, out);
}

}  // namespace tidemark::ops
