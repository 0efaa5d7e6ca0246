#pragma once

#include <span>
#include <vector>

#include "engine/ir/op.h"
#include "engine/ir/tensor.h"

namespace tidemark::reference {

/// An op's operands. The outputs start as zeros.
struct Call {
    std::vector<Tensor> in;
    std::vector<Tensor> out;

    std::span<float> input(std::size_t index) { return in.at(index).floats(); }
    std::span<float> output(std::size_t index = 0) { return out.at(index).floats(); }
};

/// Rounds sums that were made in double.
inline void store(const std::vector<double>& values, std::span<float> to) {
    for (std::size_t index = 0; index < to.size(); ++index) {
        to[index] = static_cast<float>(values[index]);
    }
}

/// Which channel the element at this place belongs to.
inline std::size_t channel_of(std::size_t index, const Extent& extent) {
    return index / extent.positions % extent.channels;
}

// linear.cpp
void compute(const ops::Conv& op, Call& call);
void compute(const ops::ConvInputGrad& op, Call& call);
void compute(const ops::ConvWeightGrad& op, Call& call);
void compute(const ops::MatMul& op, Call& call);
void compute(const ops::ChannelSum& op, Call& call);

// normalization.cpp
void compute(const ops::BatchNorm& op, Call& call);
void compute(const ops::Normalize& op, Call& call);
void compute(const ops::BatchNormGrad& op, Call& call);
void compute(const ops::MovingAverage& op, Call& call);

// pooling.cpp
void compute(const ops::MaxPool& op, Call& call);
void compute(const ops::MaxPoolGrad& op, Call& call);
void compute(const ops::AvgPool& op, Call& call);
void compute(const ops::AvgPoolGrad& op, Call& call);
void compute(const ops::SpatialMean& op, Call& call);
void compute(const ops::SpatialMeanGrad& op, Call& call);

// elementwise.cpp
void compute(const ops::Activate& op, Call& call);
void compute(const ops::ActivateGrad& op, Call& call);
void compute(const ops::Add& op, Call& call);
void compute(const ops::Fill& op, Call& call);

// rearrange.cpp
void compute(const ops::Reshape& op, Call& call);

// loss.cpp
void compute(const ops::CrossEntropy& op, Call& call);
void compute(const ops::CrossEntropyGrad& op, Call& call);
void compute(const ops::SquaredError& op, Call& call);
void compute(const ops::SquaredErrorGrad& op, Call& call);

// optimizer.cpp
void compute(const ops::SgdUpdate& op, Call& call);
void compute(const ops::AdamUpdate& op, Call& call);

}  // namespace tidemark::reference
