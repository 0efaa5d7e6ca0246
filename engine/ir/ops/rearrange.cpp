#include "engine/ir/ops/rearrange.h"

#include "engine/ir/backward.h"

namespace tidemark::ops {

Types Reshape::infer(const Types& in) const {
    expect(in.at(0).elements() == element_count(shape) && in[0].shape.at(0) == shape.at(0),
           "as many samples and elements as before");
    return {{shape}};
}

void Reshape::differentiate(Backward& back) {
    back.derive(0, Reshape{back.input_shape(0)}, {back.gradient()});
}

}  // namespace tidemark::ops
