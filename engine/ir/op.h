#pragma once

#include <span>
#include <variant>

#include "engine/ir/ops/elementwise.h"
#include "engine/ir/ops/fused.h"
#include "engine/ir/ops/linear.h"
#include "engine/ir/ops/loss.h"
#include "engine/ir/ops/normalization.h"
#include "engine/ir/ops/optimizer.h"
#include "engine/ir/ops/pooling.h"
#include "engine/ir/ops/rearrange.h"
#include "engine/ir/ops/recurrent.h"

namespace tidemark {

/// Back ends visit this, so one that lacks a kernel for an op does not compile.
using Op = std::variant<
    // linear.h
    ops::Conv, ops::ConvInputGrad, ops::ConvWeightGrad, ops::ConvAccumulate,
    ops::ConvInputGradAccumulate, ops::ConvWeightGradAccumulate, ops::MatMul, ops::AddBias,
    ops::ChannelSum,
    // normalization.h
    ops::BatchNorm, ops::Moments, ops::Normalize, ops::BatchNormWeightGrad, ops::BatchNormGrad,
    ops::MovingAverage, ops::GroupNorm, ops::GroupNormGrad,
    // recurrent.h
    ops::LstmScan, ops::LstmScanGrad,
    // pooling.h
    ops::MaxPool, ops::MaxPoolGrad, ops::AvgPool, ops::AvgPoolGrad, ops::SpatialMean,
    ops::SpatialMeanGrad, ops::Upsample, ops::UpsampleGrad,
    // elementwise.h
    ops::Activate, ops::ActivateGrad, ops::Arithmetic, ops::Rescale, ops::Dropout, ops::Narrow,
    ops::Widen, ops::Fill,
    // rearrange.h
    ops::Reshape, ops::Slice, ops::Pad, ops::Concat, ops::Broadcast, ops::BroadcastGrad,
    ops::SpaceToDepth, ops::DepthToSpace, ops::Sample,
    // loss.h
    ops::CrossEntropy, ops::CrossEntropyGrad, ops::Dice, ops::DiceGrad, ops::MeanDistance,
    ops::MeanDistanceGrad,
    // optimizer.h
    ops::Accumulate, ops::SquareSum, ops::Clip, ops::SgdUpdate, ops::AdamUpdate,
    // fused op.h
    ops::FusedOp>;

std::string_view name_of(const Op& op);

/// Throws std::logic_error, naming the op and the shapes, if the inputs do not suit it.
Types infer_outputs(const Op& op, const Types& inputs);

/// The inputs whose memory the first output may take over.
std::span<const std::size_t> reusable_inputs(const Op& op);

bool sums_samples(const Op& op);

void apply_gradient_rule(const Op& op, Backward& back);

}  // namespace tidemark
