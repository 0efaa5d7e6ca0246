#pragma once

#include "engine/ir/op.h"
#include "engine/ir/ops/attention.h"
#include "engine/ir/ops/elementwise.h"
#include "engine/ir/ops/fused.h"
#include "engine/ir/ops/linear.h"
#include "engine/ir/ops/loss.h"
#include "engine/ir/ops/metrics.h"
#include "engine/ir/ops/normalization.h"
#include "engine/ir/ops/optimizer.h"
#include "engine/ir/ops/pooling.h"
#include "engine/ir/ops/rearrange.h"
#include "engine/ir/ops/recurrent.h"
#include "engine/ir/ops/sequence.h"

namespace tidemark {

/// The ops that have no decomposition. Back ends visit these, so one that lacks a kernel for any
/// does not compile.
using Primitives = OpSet<
    // attention.h
    ops::Attention, ops::AttentionGrad,
    // elementwise.h
    ops::Activate, ops::ActivateGrad, ops::Arithmetic, ops::Rescale, ops::Dropout, ops::Cast,
    ops::Fill,
    // fused.h
    ops::FusedOp,
    // linear.h
    ops::Conv, ops::ConvInputGrad, ops::ConvWeightGrad, ops::ConvAccumulate,
    ops::ConvInputGradAccumulate, ops::ConvWeightGradAccumulate, ops::MatMul, ops::AddBias,
    ops::ChannelSum,
    // loss.h
    ops::CrossEntropy, ops::CrossEntropyGrad, ops::Dice, ops::DiceGrad, ops::MeanDistance,
    ops::MeanDistanceGrad, ops::MeanGrad,
    // metrics.h
    ops::CompareClasses, ops::CountLabels, ops::AbsoluteError,
    // normalization.h
    ops::Moments, ops::Normalize, ops::BatchNormWeightGrad, ops::BatchNormGrad, ops::MovingAverage,
    ops::GroupNorm, ops::GroupNormGrad,
    // optimizer.h
    ops::Accumulate, ops::SquareSum, ops::Clip, ops::SgdUpdate, ops::AdamUpdate,
    ops::AdafactorUpdate,
    // pooling.h
    ops::MaxPool, ops::MaxPoolGrad, ops::AvgPool, ops::AvgPoolGrad, ops::SpatialMean,
    ops::SpatialMeanGrad, ops::Upsample, ops::UpsampleGrad,
    // rearrange.h
    ops::Reshape, ops::Slice, ops::Pad, ops::Concat, ops::Broadcast, ops::ReduceSum, ops::ReduceMax,
    ops::SpaceToDepth, ops::DepthToSpace, ops::Subsample,
    // recurrent.h
    ops::LstmScan, ops::LstmScanGrad,
    // sequence.h
    ops::Positions, ops::PositionMask, ops::Embedding, ops::EmbeddingGrad, ops::RoPE,
    ops::CacheUpdate>;

}  // namespace tidemark
