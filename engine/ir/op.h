#pragma once

#include <span>
#include <variant>

#include "engine/ir/ops/elementwise.h"
#include "engine/ir/ops/linear.h"
#include "engine/ir/ops/loss.h"
#include "engine/ir/ops/normalization.h"
#include "engine/ir/ops/optimizer.h"
#include "engine/ir/ops/pooling.h"
#include "engine/ir/ops/rearrange.h"

namespace tidemark {

/// Back ends visit this, so one that lacks a kernel for an op does not compile.
using Op =
    std::variant<ops::Conv, ops::ConvInputGrad, ops::ConvWeightGrad, ops::MatMul, ops::ChannelSum,
                 ops::BatchNorm, ops::Normalize, ops::BatchNormGrad, ops::MovingAverage,
                 ops::MaxPool, ops::MaxPoolGrad, ops::AvgPool, ops::AvgPoolGrad, ops::SpatialMean,
                 ops::SpatialMeanGrad, ops::Activate, ops::ActivateGrad, ops::Add, ops::Fill,
                 ops::Reshape, ops::CrossEntropy, ops::CrossEntropyGrad, ops::SquaredError,
                 ops::SquaredErrorGrad, ops::SgdUpdate, ops::AdamUpdate>;

std::string_view name_of(const Op& op);

/// Throws std::logic_error, naming the op and the shapes, if the inputs do not suit it.
Types infer_outputs(const Op& op, const Types& inputs);

/// The inputs whose memory the first output may take over.
std::span<const std::size_t> reusable_inputs(const Op& op);

void apply_gradient_rule(const Op& op, Backward& back);

}  // namespace tidemark
