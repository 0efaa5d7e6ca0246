#pragma once

#include "engine/interop/onnx/export/graph_builder.h"
#include "engine/ir/ops/attention.h"
#include "engine/ir/ops/sequence.h"

// The ops on tokens and their positions, which are int64. None of them states a length or the
// batch.

namespace tidemark::interop {

std::string write_positions(GraphBuilder& graph, const std::string& x, bool has_ids,
                            const ops::Positions& op);

std::string write_position_mask(GraphBuilder& graph, const std::string& positions,
                                const ops::PositionMask& op);

std::string write_embedding(GraphBuilder& graph, const std::string& ids, const std::string& table,
                            bool may_be_padded);

std::string write_rope(GraphBuilder& graph, const std::string& x, const std::string& positions,
                       std::int64_t channels, const ops::RoPE& op);

/// `operands` are the op's own. It needs no mask unless it is causal, or either side may be padded.
std::string write_attention(GraphBuilder& graph, const std::vector<std::string>& operands,
                            const ops::Heads<std::int64_t>& heads, bool causal, bool may_be_padded);

}  // namespace tidemark::interop
