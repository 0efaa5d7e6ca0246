#pragma once

#include "engine/interop/onnx/export/graph_builder.h"
#include "engine/ir/op.h"
#include "engine/ir/ops/elementwise.h"
#include "engine/ir/ops/normalization.h"
#include "engine/ir/ops/recurrent.h"
#include "engine/ir/tensor.h"

namespace tidemark::interop {

// The ops that opset 17 has no one operator for. None of them states a spatial size or the batch,
// so that those axes can stay free. `rank` counts the batch and the channels.

std::string write_activation(GraphBuilder& graph, const std::string& x, ops::Function function);

/// A value for each channel, shaped to be broadcast over a tensor.
std::string by_channel(GraphBuilder& graph, const std::string& values, std::size_t rank);

/// Before its scale and shift.
std::string write_group_norm(GraphBuilder& graph, const std::string& x, const ops::GroupNorm& op);

std::string write_space_to_depth(GraphBuilder& graph, const std::string& x, std::size_t rank,
                                 std::int64_t factor);
std::string write_depth_to_space(GraphBuilder& graph, const std::string& x, std::size_t rank,
                                 std::int64_t factor);

/// In PyTorch's layouts.
struct LstmWeights {
    Tensor input;
    Tensor recurrent;
    Tensor input_bias;
    Tensor recurrent_bias;
};

std::string write_lstm(GraphBuilder& graph, const std::string& x, std::size_t rank,
                       const ops::LstmScan& op, const LstmWeights& weights);

/// The same on a padded sequence. The mask becomes one more channel, whose weights are the biases.
std::string write_masked_lstm(GraphBuilder& graph, const std::string& x, const std::string& mask,
                              const ops::LstmScan& op, const LstmWeights& weights);

/// A Linear on the channels at each position. `operands` are x, the weight and any bias.
std::string write_linear(GraphBuilder& graph, const std::vector<std::string>& operands,
                         std::size_t rank);

}  // namespace tidemark::interop
