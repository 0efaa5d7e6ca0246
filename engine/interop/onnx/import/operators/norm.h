#pragma once

#include "engine/interop/onnx/import/operators/node_view.h"

namespace tidemark::interop {

Signal import_batch_norm(const NodeView& view);
Signal import_instance_norm(const NodeView& view);
/// LayerNormalization and RMSNormalization.
Signal import_layer_norm(const NodeView& view);
/// own::layer_norm.
Signal import_written_out_norm(const NodeView& view);

/// A batch norm or a dropout can be told to act as in training, even when the model predicts.
/// Throws an InputError if it is.
void check_predicts(const OnnxNode& node, bool training_mode);

}  // namespace tidemark::interop
