#pragma once

#include "engine/interop/onnx/import/operators/node_view.h"

namespace tidemark::interop {

// What transformers are made of.

/// The standard's Attention.
Signal import_attention(const NodeView& view);
/// own::attention.
Signal import_written_out_attention(const NodeView& view);
/// A Concat of constants and then a sequence.
Signal import_class_tokens(const NodeView& view);
/// x plus a constant of its rank, which varies along several axes.
Signal add_position_embedding(const NodeView& view, const Signal& x, const Constant& table);

}  // namespace tidemark::interop
