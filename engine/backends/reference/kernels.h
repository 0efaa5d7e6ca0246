#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "engine/ir/primitives.h"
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

inline double sigmoid(double x) {
    return 1 / (1 + std::exp(-x));
}

/// The index along each axis of the element at this place.
inline Shape index_at(std::size_t place, const Shape& shape) {
    Shape index(shape.size());
    for (std::size_t axis = shape.size(); axis-- > 0;) {
        index[axis] = static_cast<std::int64_t>(place % shape[axis]);
        place /= shape[axis];
    }
    return index;
}

inline std::size_t place_of(const Shape& index, const Shape& shape) {
    std::size_t place = 0;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        place = place * shape[axis] + index[axis];
    }
    return place;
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
void compute(const ops::Normalize& op, Call& call);
void compute(const ops::Moments& op, Call& call);
void compute(const ops::BatchNormWeightGrad& op, Call& call);
void compute(const ops::BatchNormGrad& op, Call& call);
void compute(const ops::MovingAverage& op, Call& call);

// group_norm.cpp
void compute(const ops::GroupNorm& op, Call& call);
void compute(const ops::GroupNormGrad& op, Call& call);

// recurrent.cpp
void compute(const ops::LstmScan& op, Call& call);
void compute(const ops::LstmScanGrad& op, Call& call);

// attention.cpp
void compute(const ops::Attention& op, Call& call);
void compute(const ops::AttentionGrad& op, Call& call);

// sequence.cpp
void compute(const ops::Positions& op, Call& call);
void compute(const ops::PositionMask& op, Call& call);
void compute(const ops::Embedding& op, Call& call);
void compute(const ops::EmbeddingGrad& op, Call& call);
void compute(const ops::RoPE& op, Call& call);
void compute(const ops::CacheUpdate& op, Call& call);

// pooling.cpp
void compute(const ops::MaxPool& op, Call& call);
void compute(const ops::MaxPoolGrad& op, Call& call);
void compute(const ops::AvgPool& op, Call& call);
void compute(const ops::AvgPoolGrad& op, Call& call);
void compute(const ops::Upsample& op, Call& call);
void compute(const ops::UpsampleGrad& op, Call& call);
void compute(const ops::SpatialMean& op, Call& call);
void compute(const ops::SpatialMeanGrad& op, Call& call);

// elementwise.cpp
void compute(const ops::Activate& op, Call& call);
void compute(const ops::ActivateGrad& op, Call& call);
void compute(const ops::Arithmetic& op, Call& call);
void compute(const ops::Rescale& op, Call& call);
void compute(const ops::Dropout& op, Call& call);
void compute(const ops::AddBias& op, Call& call);
void compute(const ops::Cast& op, Call& call);
void compute(const ops::Fill& op, Call& call);

// rearrange.cpp
void compute(const ops::Reshape& op, Call& call);
void compute(const ops::Slice& op, Call& call);
void compute(const ops::Pad& op, Call& call);
void compute(const ops::Concat& op, Call& call);
void compute(const ops::Broadcast& op, Call& call);
void compute(const ops::ReduceSum& op, Call& call);
void compute(const ops::ReduceMax& op, Call& call);
void compute(const ops::SpaceToDepth& op, Call& call);
void compute(const ops::DepthToSpace& op, Call& call);
void compute(const ops::Subsample& op, Call& call);

// loss.cpp
void compute(const ops::CrossEntropy& op, Call& call);
void compute(const ops::CrossEntropyGrad& op, Call& call);
void compute(const ops::Dice& op, Call& call);
void compute(const ops::DiceGrad& op, Call& call);
void compute(const ops::MeanDistance& op, Call& call);
void compute(const ops::MeanDistanceGrad& op, Call& call);
void compute(const ops::MeanGrad& op, Call& call);

// metrics.cpp
void compute(const ops::CompareClasses& op, Call& call);
void compute(const ops::CountLabels& op, Call& call);
void compute(const ops::AbsoluteError& op, Call& call);

// optimizer.cpp
void compute(const ops::Accumulate& op, Call& call);
void compute(const ops::SquareSum& op, Call& call);
void compute(const ops::Clip& op, Call& call);
void compute(const ops::SgdUpdate& op, Call& call);
void compute(const ops::AdamUpdate& op, Call& call);
void compute(const ops::AdafactorUpdate& op, Call& call);

// reference_backend.cpp
void compute(const ops::FusedOp& op, Call& call);

template <class Pass>
void compute(const ops::Accumulating<Pass>& op, Call& call) {
    Call plain{{call.in.begin() + 1, call.in.end()}, call.out};
    compute(op.pass, plain);
    for (std::size_t i = 0; i < call.output().size(); ++i) {
        call.output()[i] = op.alpha * plain.output()[i] + op.beta * call.input(0)[i];
    }
}

}  // namespace tidemark::reference
