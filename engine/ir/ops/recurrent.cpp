#include "engine/ir/ops/recurrent.h"

#include "engine/ir/backward.h"
#include "engine/ir/ops/linear.h"
#include "engine/ir/ops/rearrange.h"

namespace tidemark::ops {

Types LstmScan::infer(const Types& in) const {
    TensorType state = in.at(0);
    const std::int64_t hidden = in.at(1).shape.at(1);
    expect(axis >= 2 && axis < state.shape.size(), "a spatial axis to run along");
    expect(state.shape[1] == 4 * hidden && in[1].shape == Shape{4 * hidden, hidden},
           "four gates for each hidden value");
    state.shape[1] = hidden;
    return {state, in[0], state};
}

double LstmScan::flops(const Types& in, const Types& out) {
    return convolution_flops(in[1], out[0]);
}

void LstmScan::differentiate(Backward& back) const {
    const auto outputs = back.emit_all(
        LstmScanGrad{*this}, {back.gradient(), back.output(1), back.output(2), back.input(1)});
    const Conv pointwise{Window(back.input_shape(0).size() - 2)};
    const ValueId filter = back.emit(ConvWeightGrad{pointwise}, {outputs[1], outputs[0]});
    back.derive(1, Reshape{back.input_shape(1)}, {filter});
    back.give(0, outputs[0]);
}

Types LstmScanGrad::infer(const Types& in) const {
    expect(scan.infer({in.at(1), in.at(3)}) == Types{in[0], in[1], in[2]},
           "operands shaped as the scan's outputs");
    return {in[1], in[0]};
}

double LstmScanGrad::flops(const Types& in, const Types& /*out*/) {
    return convolution_flops(in.back(), in[0]);
}

}  // namespace tidemark::ops
