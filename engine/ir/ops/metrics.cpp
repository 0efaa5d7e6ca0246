#include "engine/ir/ops/metrics.h"

#include "engine/ir/ops/loss.h"

namespace tidemark::ops {

Types CompareClasses::infer(const Types& in) {
    const TensorType classes = classes_for(in.at(0).shape);
    expect(in.at(1) == classes || in[1] == in[0], "classes, or a target shaped as the logits");
    return {classes, classes, {{in[0].shape[0]}}};
}

Types CountLabels::infer(const Types& in) {
    TensorType counts{AbsoluteError::infer(in).front().shape, DType::i32};
    counts.shape.push_back(count);
    return {counts};
}

Types AbsoluteError::infer(const Types& in) {
    expect(in.at(0) == in.at(1), "a target shaped as the prediction");
    return {{{in[0].shape.at(0), in[0].shape.at(1)}}};
}

}  // namespace tidemark::ops
